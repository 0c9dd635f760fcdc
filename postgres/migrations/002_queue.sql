-- The queue's longer steps are functions so that each takes one round trip and keeps
-- its plans, also behind a pooler. The queue is often empty when a plan is made
-- and large when it is used, so those that search it rule out sequential scans.

-- Makes this transaction's commit wait for the disk, whatever the default.
create function tillproof.be_durable() returns text language sql as $$
    select set_config('synchronous_commit',
        case current_setting('synchronous_commit') when 'remote_apply' then 'remote_apply' else 'on' end, true)
$$;

-- The work that a cause still waits for.
create function tillproof.pending(_cause text) returns setof tillproof.work language sql stable as $$
    select * from tillproof.work where kind = 'event' and key = _cause
    union all
    select w.* from tillproof.signals s, lateral (
        select * from tillproof.work
        where kind = s.kind and key = s.key and settled < s.ticket offset 0
    ) w where s.cause = _cause
$$;

-- Makes subjects due, skipping the signals of the causes in _known. One that was
-- not queued is leased to _token if asked for, and returned.
create function tillproof.signal(
    _causes text[], _kinds text[], _keys text[], _priorities integer[], _claims boolean[],
    _known text[], _token bigint, _lease interval
) returns table (kind text, key text, ticket bigint, priority smallint)
language plpgsql set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
begin
    return query
    with input as (
        select * from unnest(_causes, _kinds, _keys, _priorities, _claims) i (cause, kind, key, priority, claim)
        where cause <> all (_known)
    ), queued as (
        insert into tillproof.work as w (kind, key, priority, signalled, settled, attempts, token, run_at)
        select kind, key, priority, ticket, ticket - 1, claim::integer, case when claim then _token end,
            case when claim then clock_timestamp() + _lease else now() end
        from (
            select kind, key, min(priority) as priority, bool_or(claim) as claim, nextval('tillproof.tickets') as ticket
            from input group by kind, key order by kind, key
        ) subjects
        on conflict (kind, key) do update set
            -- Drawn under the row's lock, so it is above any ticket yet claimed.
            signalled = nextval('tillproof.tickets'),
            priority = least(w.priority, excluded.priority),
            parked = false, attempts = 0, failures = 0,
            run_at = case when w.token is null then least(w.run_at, now()) else w.run_at end
        returning kind, key, signalled, token, priority
    ), linked as (
        insert into tillproof.signals (cause, kind, key, ticket)
        select distinct cause, kind, key, signalled from input join queued using (kind, key) where cause <> ''
        on conflict (cause, kind, key) do update set ticket = excluded.ticket
    )
    select kind, key, signalled, priority from queued where token = _token;
end $$;

create type tillproof.claim as (
    kind text, key text, ticket bigint, priority integer, attempts integer, failures integer,
    early boolean, suspect boolean, payload bytea
);

-- Leases those of the subjects that nobody holds, whatever their backoff.
create function tillproof.seize(_kinds text[], _keys text[], _token bigint, _lease interval, _max_payload integer)
returns setof tillproof.claim
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
    -- Losing a claim in a crash is safe: its holder's fence then fails.
    perform set_config('synchronous_commit', 'off', true);
    return query
    update tillproof.work w set token = _token, run_at = clock_timestamp() + _lease, attempts = w.attempts + 1
    from unnest(_kinds, _keys) s (kind, key), lateral (
        select kind, key, run_at > now() as early, token is not null and attempts > 1 as suspect
        from tillproof.work
        where kind = s.kind and key = s.key and (token is null or run_at <= now())
            and parked is not true -- spelled so that work_due cannot serve it
        for update skip locked
    ) free
    where w.kind = free.kind and w.key = free.key
    returning w.kind, w.key, w.signalled, w.priority::integer, w.attempts, w.failures, free.early, free.suspect, (
        select payload from tillproof.events
        where w.kind = 'event' and id = w.key and octet_length(payload) <= _max_payload
    );
end $$;

-- Leases due work: of each kind up to _rooms, of which up to _low_rooms below
-- the top priority. Work whose worker has died on a retry is a suspect, and is
-- handed out singly so that whatever kills workers is parked alone.
create function tillproof.claim_due(
    _kinds text[], _rooms integer[], _low_rooms integer[], _suspect boolean,
    _token bigint, _lease interval, _max_payload integer
) returns setof tillproof.claim
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off
set enable_bitmapscan = off set jit = off as $$
declare
    _due_kinds text[];
    _due_keys  text[];
begin
    select array_agg(kind), array_agg(key) into _due_kinds, _due_keys from (
        select due.* from unnest(_kinds, _rooms, _low_rooms) k (kind, room, low_room), lateral (
            select * from (
                select kind, key from tillproof.work
                where kind = k.kind and priority = 0 and run_at <= now() and not parked
                    and (token is null or attempts <= 1)
                order by run_at for update skip locked
            ) urgent
            union all
            select * from (
                select kind, key from tillproof.work
                where kind = k.kind and priority in (1, 2) and run_at <= now() and not parked
                    and (token is null or attempts <= 1)
                order by priority, run_at limit k.low_room for update skip locked
            ) low
            limit k.room
        ) due
        union all
        select * from (
            select kind, key from tillproof.work
            where _suspect and token is not null and attempts > 1 and run_at <= now() and kind = any (_kinds)
            order by run_at limit 1 for update skip locked
        ) suspect
    ) due;
    if _due_keys is not null then
        return query select * from tillproof.seize(_due_kinds, _due_keys, _token, _lease, _max_payload);
    end if;
end $$;

-- The fence, and the last statement of a handler's transaction. It fails unless
-- every token is still on its row, and those rows stay locked until the commit.
create function tillproof.finish(
    _kind text, _keys text[], _tokens bigint[], _tickets bigint[], _settle boolean,
    _next_kinds text[], _next_keys text[], _next_priorities integer[]
) returns void language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    _durable text := tillproof.be_durable();
    _deleted integer := 0;
    _kept    integer := 0;
begin
    if _next_kinds is not null then
        -- Whoever waits for these subjects now waits for the next ones too.
        perform from (
            select array_agg(cause) as causes, array_agg(kind) as kinds, array_agg(key) as keys,
                array_agg(priority) as priorities, array_agg(false) as claims
            from unnest(_next_kinds, _next_keys, _next_priorities) n (kind, key, priority), (
                select '' as cause
                union
                select s.cause from unnest(_keys, _tickets) c (key, ticket), lateral (
                    select cause from tillproof.signals
                    where kind = _kind and key = c.key and ticket <= c.ticket
                        and ticket > (select settled from tillproof.work where kind = _kind and key = c.key)
                    offset 0
                ) s
            ) causes
        ) n, tillproof.signal(causes, kinds, keys, priorities, claims, '{}', null, null);
    end if;

    if _settle then
        delete from tillproof.work
        where kind = _kind and key = any (_keys) and token = _tokens[array_position(_keys, key)]
            and signalled = _tickets[array_position(_keys, key)];
        get diagnostics _deleted = row_count;
        if _deleted = cardinality(_keys) then
            return;
        end if;
        -- A signal came after the claim, so the subject stays due.
        update tillproof.work
        set settled = _tickets[array_position(_keys, key)], token = null, run_at = now(), since = now(), error = null
        where kind = _kind and key = any (_keys) and token = _tokens[array_position(_keys, key)];
    else
        perform from tillproof.work
        where kind = _kind and key = any (_keys) and token = _tokens[array_position(_keys, key)] for update;
    end if;
    get diagnostics _kept = row_count;
    if _deleted + _kept < cardinality(_keys) then
        raise 'the lease on % % was lost', _kind, _keys using errcode = 'TP001';
    end if;
end $$;

-- Ends a lease without an effect.
create function tillproof.release(
    _kind text, _key text, _token bigint, _ticket bigint,
    _outcome text, _error text, _attempts integer, _failures integer, _delay interval
) returns void language plpgsql set enable_seqscan = off set jit = off as $$
begin
    if _outcome = 'ignored' then
        perform tillproof.finish(_kind, array[_key], array[_token], array[_ticket], true, null, null, null);
    else
        -- A signal that came after the claim earns a fresh start.
        update tillproof.work set token = null, error = nullif(_error, ''),
            parked = signalled = _ticket and _outcome = 'parked',
            attempts = case signalled when _ticket then _attempts else 0 end,
            failures = case signalled when _ticket then _failures else 0 end,
            run_at = case signalled when _ticket then now() + _delay else now() end
        where kind = _kind and key = _key and token = _token;
        if not found then
            raise 'the lease on % % was lost', _kind, _key using errcode = 'TP001';
        end if;
    end if;
    if _outcome <> 'done' then
        insert into tillproof.attempts (kind, key, outcome, error) values (_kind, _key, _outcome, _error);
    end if;
end $$;
