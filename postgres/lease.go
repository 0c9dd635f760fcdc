package postgres

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// newToken draws 64 random bits. A sequence would not do: after a crash or a
// failover it can repeat a value that a sleeping worker still holds.
func newToken() int64 { return int64(rand.Uint64()) }

func subjectColumns(subjects []store.Subject) (kinds, keys []string) {
	return column(subjects, func(s *store.Subject) string { return s.Kind }),
		column(subjects, func(s *store.Subject) string { return s.Key })
}

func (s *Store[Tx]) claim(ctx context.Context, token int64, st statement) (claims []store.Claim, err error) {
	err = s.db.run(ctx, st.each(collect(&claims, func(c *store.Claim) []any {
		c.Token = token
		return []any{&c.Kind, &c.Key, &c.Ticket, &c.Priority, &c.Attempts, &c.Failures, &c.Early, &c.Suspect, &c.Payload}
	})))
	if err != nil {
		return nil, err
	}
	return claims, nil
}

// Claim leases due work.
func (s *Store[Tx]) Claim(ctx context.Context, rooms []store.Room, suspect bool, lease time.Duration) ([]store.Claim, error) {
	token := newToken()
	return s.claim(ctx, token, stmt(`select * from tillproof.claim_due($1, $2, $3, $4, $5, $6, $7)`,
		column(rooms, func(r *store.Room) string { return r.Kind }),
		column(rooms, func(r *store.Room) int32 { return int32(r.Any) }),
		column(rooms, func(r *store.Room) int32 { return int32(r.Low) }),
		suspect, token, millis(lease), store.SmallPayload))
}

// Seize leases the subjects that are free.
func (s *Store[Tx]) Seize(ctx context.Context, subjects []store.Subject, lease time.Duration) ([]store.Claim, error) {
	token := newToken()
	kinds, keys := subjectColumns(subjects)
	return s.claim(ctx, token, stmt(`select * from tillproof.seize($1, $2, $3, $4, $5)`,
		kinds, keys, token, millis(lease), store.SmallPayload))
}

// ClaimJob leases a job.
func (s *Store[Tx]) ClaimJob(ctx context.Context, name string, force bool, lease time.Duration) (*store.Claim, time.Duration, error) {
	c := store.Claim{Subject: store.Subject{Kind: store.JobKind, Key: name}, Token: newToken(), Ticket: 1, Attempts: 1}
	var wait time.Duration
	err := s.db.run(ctx, stmt(`
		with claimed as (
			insert into tillproof.work as w (kind, key, token, run_at) values ('job', $1, $2, now() + $3::interval)
			on conflict (kind, key) do update set token = excluded.token, run_at = excluded.run_at
			where w.run_at <= now() or $4 and w.token is null
			returning failures
		)
		select coalesce((select failures from claimed), -1),
			(select extract(epoch from run_at - now())::float8 from tillproof.work where kind = 'job' and key = $1)`,
		name, c.Token, millis(lease), force).into(&c.Failures, seconds{&wait}))
	if err != nil || c.Failures < 0 {
		return nil, wait, err
	}
	return &c, 0, nil
}

// Renew extends a lease.
func (s *Store[Tx]) Renew(ctx context.Context, c store.Claim, lease time.Duration) error {
	var held bool
	err := s.db.run(ctx, stmt(`
		update tillproof.work set run_at = clock_timestamp() + $4::interval
		where kind = $1 and key = $2 and token = $3 returning true`,
		c.Kind, c.Key, c.Token, millis(lease)).into(&held))
	if err == nil && !held {
		return store.ErrLeaseLost
	}
	return err
}

// setTimeouts bounds how long a transaction that is frozen or blocked holds locks.
const setTimeouts = `set_config('lock_timeout', $1, true) || set_config('idle_in_transaction_session_timeout', $1, true)
	|| set_config('statement_timeout', $2, true)`

// Commit runs fn in a fenced transaction.
func (s *Store[Tx]) Commit(ctx context.Context, opts store.TxOptions, fn func(Tx, []string) (store.Finish, error)) error {
	select {
	case s.txSlots <- struct{}{}:
		defer func() { <-s.txSlots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var first []string
	open := stmt(`select `+setTimeouts, millis(opts.Stall), millis(opts.Timeout))
	if len(opts.Keys) > 0 {
		open = insertKeys(setTimeouts+` <> ''`, opts.Keys, &first, open.args...)
	}
	return s.db.transact(ctx, opts.Shared, open, func(tx Tx) (statement, error) {
		f, err := fn(tx, first)
		return finish(f), err
	})
}

// Handled follows each handler in a shared transaction.
func (s *Store[Tx]) Handled(tx Tx, last bool) error { return s.db.handled(tx, last) }

// Finish passes the fence with no other writes.
func (s *Store[Tx]) Finish(ctx context.Context, f store.Finish) error {
	return s.db.run(ctx, finish(f))
}

func finish(f store.Finish) statement {
	var kind string
	if len(f.Claims) > 0 {
		kind = f.Claims[0].Kind
	}
	var kinds, keys []string
	var priorities []int32
	if len(f.Signals) > 0 {
		kinds, keys, priorities = signalColumns(f.Signals)
	}
	return stmt(`select tillproof.finish($1, $2, $3, $4, $5, $6, $7, $8)`, kind,
		column(f.Claims, func(c *store.Claim) string { return c.Key }),
		column(f.Claims, func(c *store.Claim) int64 { return c.Token }),
		column(f.Claims, func(c *store.Claim) int64 { return c.Ticket }),
		f.Settle, kinds, keys, priorities)
}

// Release ends a lease without an effect.
func (s *Store[Tx]) Release(ctx context.Context, r store.Release) error {
	return s.db.run(ctx, stmt(`select tillproof.release($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		r.Kind, r.Key, r.Token, r.Ticket, string(r.Outcome), r.Error, r.Attempts, r.Failures, millis(r.Delay)))
}

// Wake signals the subjects that are queued. An event or a message is done once,
// so a wake during its attempt must not ask for another.
func (s *Store[Tx]) Wake(ctx context.Context, subjects ...store.Subject) (n int, err error) {
	kinds, keys := subjectColumns(subjects)
	err = s.db.run(ctx, stmt(`
		with queued as (
			select kind, key from tillproof.work
			where (kind, key) in (select * from unnest($1::text[], $2::text[]))
			order by kind, key for update
		), woken as (
			update tillproof.work w set parked = false, attempts = 0, failures = 0,
				signalled = case when w.kind in ('event', 'job') or starts_with(w.kind, 'message:')
					then w.signalled else nextval('tillproof.tickets') end,
				run_at = case when w.token is null then least(w.run_at, now()) else w.run_at end
			from queued q where w.kind = q.kind and w.key = q.key
		)
		select count(*) from queued`, kinds, keys).into(&n))
	return n, err
}
