package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/tillproof/tillproof/internal/store"
)

// Accept stores events and signals in one statement.
func (s *Store[Tx]) Accept(ctx context.Context, in store.Intake) (known []string, claims []store.Claim, err error) {
	// Two groups that share events insert them in one order, and cannot deadlock.
	events := slices.Clone(in.Events)
	slices.SortFunc(events, func(a, b store.Event) int { return strings.Compare(a.ID, b.ID) })

	// The payloads travel as one value, which needs no escaping with any driver.
	size := 0
	starts := column(events, func(e *store.Event) int32 {
		size += len(e.Payload)
		return int32(size - len(e.Payload) + 1)
	})
	payloads := make([]byte, 0, size)
	for _, e := range events {
		payloads = append(payloads, e.Payload...)
	}

	token := newToken()
	kinds, keys, priorities := signalColumns(in.Signals)
	var rows []store.Claim
	err = s.db.run(ctx, stmt(`select * from tillproof.accept(
		$1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)`,
		column(events, func(e *store.Event) string { return e.ID }),
		column(events, func(e *store.Event) string { return e.Type }),
		column(events, func(e *store.Event) string { return e.Object }),
		column(events, func(e *store.Event) string { return e.Customer }),
		column(events, func(e *store.Event) int64 { return e.Created.Unix() }),
		column(events, func(e *store.Event) bool { return e.Handled }),
		column(events, func(e *store.Event) bool { return e.Claim }),
		starts,
		column(events, func(e *store.Event) int32 { return int32(len(e.Payload)) }),
		payloads,
		column(in.Signals, func(s *store.Signal) string { return s.Cause }),
		kinds, keys, priorities,
		column(in.Signals, func(s *store.Signal) bool { return s.Claim }),
		in.Delivered, in.Priority, token, millis(in.Lease), in.Durable, millis(in.Patience),
	).each(collect(&rows, func(c *store.Claim) []any { return []any{&c.Kind, &c.Key, &c.Ticket, &c.Priority} })))
	if err != nil {
		return nil, nil, err
	}

	for _, c := range rows {
		if c.Kind == "" {
			known = append(known, c.Key)
			continue
		}
		c.Token, c.Attempts = token, 1
		claims = append(claims, c)
	}
	for _, e := range events {
		if e.Handled && e.Claim && !slices.Contains(known, e.ID) {
			claims = append(claims, store.Claim{
				Subject: store.Subject{Kind: store.EventKind, Key: e.ID},
				Token:   token, Ticket: 1, Priority: in.Priority, Attempts: 1,
			})
		}
	}
	return known, claims, nil
}

func signalColumns(signals []store.Signal) (kinds, keys []string, priorities []int32) {
	return column(signals, func(s *store.Signal) string { return s.Kind }),
		column(signals, func(s *store.Signal) string { return s.Key }),
		column(signals, func(s *store.Signal) int32 { return int32(s.Priority) })
}

// Pending lists the work that a cause still waits for.
func (s *Store[Tx]) Pending(ctx context.Context, cause string) (pending []store.Pending, err error) {
	err = s.db.run(ctx, stmt(`
		select kind, key, token is not null and run_at > now(), token is null and run_at > now(), parked
		from tillproof.pending($1)`, cause,
	).each(collect(&pending, func(p *store.Pending) []any {
		return []any{&p.Kind, &p.Key, &p.Held, &p.BackingOff, &p.Parked}
	})))
	return pending, err
}

// Payload reads a stored event.
func (s *Store[Tx]) Payload(ctx context.Context, event string) (payload []byte, err error) {
	err = s.db.run(ctx, stmt(`select payload from tillproof.events where id = $1`, event).into(&payload))
	return payload, err
}
