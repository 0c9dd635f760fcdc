package postgres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tillproof/tillproof/internal/store"
)

const acceptSettings = `set_config('lock_timeout', $16, true)
	|| case when $15 then tillproof.be_durable() else set_config('synchronous_commit', 'off', true) end`

// acceptEvents stores events and queues those in $9. It returns, with an empty
// kind, those that were stored before. One that was stored by a process with no
// handler for it, such as the command line, is new to the first that has one.
const acceptEvents = `
	with stored as (
		insert into tillproof.events (id, type, object, customer, created_at, delivered, payload, handled)
		select id, type, nullif(object, ''), nullif(customer, ''), to_timestamp(created), $11,
			substring($8::bytea from start for size), id = any ($9::text[])
		from (
			select unnest($1::text[]) as id, unnest($2::text[]) as type, unnest($3::text[]) as object,
				unnest($4::text[]) as customer, unnest($5::bigint[]) as created,
				unnest($6::integer[]) as start, unnest($7::integer[]) as size
			where ` + acceptSettings + ` <> ''
		) e
		on conflict (id) do update set handled = true where excluded.handled and not events.handled
		returning id
	), queued as (
		insert into tillproof.work (kind, key, priority, attempts, token, run_at)
		select 'event', id, $12, (id = any ($10::text[]))::integer, case when id = any ($10) then $13::bigint end,
			case when id = any ($10) then clock_timestamp() + $14::interval else now() end
		from stored where id = any ($9::text[])
	), known as (
		select id from unnest($1) id where id <> all (array(select id from stored))
	)
	select '', id, 0::bigint, 0::smallint from known`

// acceptSignals also stores the signals of the new events, and returns the
// subjects that it leased.
const acceptSignals = acceptEvents + `
	union all
	select * from tillproof.signal($17, $18, $19, $20, $21, array(select id from known), $13, $14)
	where (select ` + acceptSettings + `) <> ''`

var payloadBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Accept stores events and signals in one statement.
func (s *Store[Tx]) Accept(ctx context.Context, in store.Intake) (known []string, claims []store.Claim, err error) {
	// Two groups that share events insert them in one order, and cannot deadlock.
	events := slices.Clone(in.Events)
	slices.SortFunc(events, func(a, b store.Event) int { return strings.Compare(a.ID, b.ID) })

	// The payloads travel as one value, which needs no escaping with any driver.
	payloads := payloadBuffers.Get().(*[]byte)
	*payloads = (*payloads)[:0]
	var starts []int32
	handled, claimed := []string{}, []string{}
	for _, e := range events {
		starts = append(starts, int32(len(*payloads)+1))
		*payloads = append(*payloads, e.Payload...)
		if e.Handled {
			handled = append(handled, e.ID)
			if e.Claim {
				claimed = append(claimed, e.ID)
			}
		}
	}

	token := newToken()
	st := stmt(acceptEvents,
		column(events, func(e *store.Event) string { return e.ID }),
		column(events, func(e *store.Event) string { return e.Type }),
		column(events, func(e *store.Event) string { return e.Object }),
		column(events, func(e *store.Event) string { return e.Customer }),
		column(events, func(e *store.Event) int64 { return e.Created.Unix() }),
		starts,
		column(events, func(e *store.Event) int32 { return int32(len(e.Payload)) }),
		*payloads, handled, claimed,
		in.Delivered, in.Priority, token, millis(in.Lease), in.Durable, millis(in.Patience))
	if len(in.Signals) > 0 {
		kinds, keys, priorities := signalColumns(in.Signals)
		st = stmt(acceptSignals, append(st.args,
			column(in.Signals, func(s *store.Signal) string { return s.Cause }), kinds, keys, priorities,
			column(in.Signals, func(s *store.Signal) bool { return s.Claim }))...)
	}
	var rows []store.Claim
	err = s.db.run(ctx, st.each(collect(&rows, func(c *store.Claim) []any { return []any{&c.Kind, &c.Key, &c.Ticket, &c.Priority} })))
	if err != nil {
		return nil, nil, err
	}
	payloadBuffers.Put(payloads)

	for _, c := range rows {
		if c.Kind == "" {
			known = append(known, c.Key)
			continue
		}
		c.Token, c.Attempts = token, 1
		claims = append(claims, c)
	}
	for _, id := range claimed {
		if !slices.Contains(known, id) {
			claims = append(claims, store.Claim{
				Subject: store.Subject{Kind: store.EventKind, Key: id},
				Token:   token, Ticket: 1, Priority: in.Priority, Attempts: 1,
			})
		}
	}
	if in.Durable && len(known) > 0 && len(known) == len(events) {
		// Nothing may have been written, and the first copies may not be on disk
		// yet. A row lock is a write, whose commit flushes all before it.
		err = s.db.run(ctx, stmt(`select tillproof.be_durable() from tillproof.events where id = $1 for key share`, known[0]))
	}
	return known, claims, err
}

func signalColumns(signals []store.Signal) (kinds, keys []string, priorities []int32) {
	return column(signals, func(s *store.Signal) string { return s.Kind }),
		column(signals, func(s *store.Signal) string { return s.Key }),
		column(signals, func(s *store.Signal) int32 { return int32(s.Priority) })
}

// Pending lists the work that a cause still waits for.
//
// An empty list earns a 2xx, so it takes two proofs. The cause must be stored,
// since a crash may have lost it with its work. And its row is locked, which is a
// write: that commit waits for the disk and the standby, and so for the effect's,
// which shows here even if its own wait was cut short.
func (s *Store[Tx]) Pending(ctx context.Context, cause string) (pending []store.Pending, err error) {
	err = s.db.run(ctx, stmt(`
		with pending as (select * from tillproof.pending($1))
		select kind, key, token is not null and run_at > now(), token is null and run_at > now(), parked from pending
		union all
		select '', '', false, false, false where case
			when exists (select from pending) then false
			when exists (select from tillproof.events where id = $1 and tillproof.be_durable() <> '' for key share) then false
			else not exists (select from tillproof.signals where cause = $1 and tillproof.be_durable() <> '' for key share)
		end`, cause,
	).each(collect(&pending, func(p *store.Pending) []any {
		return []any{&p.Kind, &p.Key, &p.Held, &p.BackingOff, &p.Parked}
	})))
	if err == nil && len(pending) == 1 && pending[0].Kind == "" {
		return nil, errForgotten
	}
	return pending, err
}

var errForgotten = errors.New("tillproof: the database lost this work in a crash or a failover")

// Payload reads a stored event.
func (s *Store[Tx]) Payload(ctx context.Context, event string) (payload []byte, err error) {
	err = s.db.run(ctx, stmt(`select payload from tillproof.events where id = $1`, event).into(&payload))
	return payload, err
}
