-- Each event that has a handler or a route, as Stripe sent it. An event is
-- settled when tillproof.pending(id) is empty.
create table tillproof.events (
    id          text collate "C" primary key,
    type        text not null,
    object      text collate "C",
    customer    text collate "C",
    created_at  timestamptz not null,
    received_at timestamptz not null default now(),
    delivered   boolean not null, -- by webhook, rather than read from the API
    payload     bytea,            -- null once erased
    handled     boolean not null default false -- it was queued for an On handler
);
create index events_received on tillproof.events (received_at);
create index events_object on tillproof.events (object) where object is not null;
create index events_customer on tillproof.events (customer) where customer is not null;

do $$ begin
    alter table tillproof.events alter payload set compression lz4;
exception when feature_not_supported then
    null; -- A server built without lz4 keeps its slower default.
end $$;

-- Orders the signals of one subject.
create sequence tillproof.tickets;

-- The queue: one row for each subject with something to do, deleted when it is
-- settled. The kind is 'event', 'job', 'message:<topic>' or the application's.
create table tillproof.work (
    kind      text collate "C",
    key       text collate "C",
    priority  smallint not null default 0,
    parked    boolean not null default false,
    attempts  integer not null default 0, -- those that count towards parking
    failures  integer not null default 0, -- those that lengthen the backoff
    signalled bigint not null default 1,  -- the ticket of the latest signal
    settled   bigint not null default 0,  -- tickets up to this one are done
    token     bigint,                     -- the lease, and the fence
    run_at    timestamptz not null default now(), -- when the lease or backoff ends
    since     timestamptz not null default now(),
    error     text,
    primary key (key, kind) -- so that no plan can search it by kind alone
) with (
    -- A queue is small however much passes through it, so vacuum it by count.
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 2000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_truncate = false
);
create index work_due on tillproof.work (kind, priority, run_at) where not parked;
create index work_suspect on tillproof.work (run_at) where token is not null and attempts > 1;

-- Which subjects an event, or a call that waits, has signalled, directly or
-- through other subjects.
create table tillproof.signals (
    cause  text collate "C",
    kind   text collate "C",
    key    text collate "C",
    ticket bigint not null,
    at     timestamptz not null default now(),
    primary key (cause, kind, key)
);
create index signals_subject on tillproof.signals (kind, key, ticket);
create index signals_at on tillproof.signals (at);

-- Each attempt that ended in anything but success.
create table tillproof.attempts (
    id      bigint generated always as identity primary key,
    kind    text collate "C" not null,
    key     text collate "C" not null,
    at      timestamptz not null default now(),
    outcome text not null check (outcome in ('ignored', 'retry', 'parked')),
    error   text not null
);
create index attempts_subject on tillproof.attempts (kind, key);
create index attempts_at on tillproof.attempts (at);

-- The outbox. A message is sent when it has no row in the queue.
create table tillproof.messages (
    topic            text collate "C",
    key              text collate "C",
    customer         text collate "C",
    origin           text collate "C", -- the key of the work that enqueued it
    created_at       timestamptz not null default now(),
    first_attempt_at timestamptz,
    body             bytea,            -- null once pruned or erased
    primary key (topic, key)
);
create index messages_customer on tillproof.messages (customer) where customer is not null;
create index messages_origin on tillproof.messages (origin) where origin is not null;
create index messages_unpruned on tillproof.messages (created_at) where body is not null;

create table tillproof.workers (
    id         text primary key,
    seen_at    timestamptz not null,
    expires_at timestamptz not null
);

-- The ledger, which is never pruned.

create table tillproof.keys (
    key text collate "C" primary key,
    at  timestamptz not null default now()
);

create table tillproof.grants (
    payment     text collate "C",
    name        text collate "C",
    account     text collate "C" not null,
    full_amount bigint not null,
    kept        bigint not null,
    created_at  timestamptz not null default now(),
    updated_at  timestamptz not null default now(),
    primary key (payment, name)
);

create table tillproof.records (
    kind       text collate "C",
    key        text collate "C",
    customer   text collate "C",
    account    text collate "C",
    value      json not null,
    updated_at timestamptz not null default now(),
    primary key (kind, key)
);
create index records_customer on tillproof.records (customer) where customer is not null;
create index records_account on tillproof.records (account) where account is not null;
