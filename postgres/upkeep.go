package postgres

import (
	"context"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// Heartbeat records how long a worker counts as alive.
func (s *Store[Tx]) Heartbeat(ctx context.Context, worker string, ttl time.Duration) error {
	if ttl == 0 {
		return s.db.run(ctx, stmt(`delete from tillproof.workers where id = $1`, worker))
	}
	err := s.db.run(ctx, stmt(`
		insert into tillproof.workers (id, seen_at, expires_at) values ($1, now(), now() + $2::interval)
		on conflict (id) do update set seen_at = excluded.seen_at, expires_at = excluded.expires_at`,
		worker, millis(ttl)))
	if err != nil {
		return err
	}
	return s.sample(ctx)
}

// Stats measures the queue.
func (s *Store[Tx]) Stats(ctx context.Context) (st store.Stats, err error) {
	err = s.db.run(ctx, stmt(`
		select count(*) filter (where not parked), count(*) filter (where parked),
			extract(epoch from now() - min(since) filter (where not parked and not starts_with(kind, 'message:')))::float8,
			extract(epoch from now() - min(since) filter (where not parked and starts_with(kind, 'message:')))::float8,
			extract(epoch from now() - min(run_at) filter (where not parked and run_at <= now()))::float8,
			extract(epoch from now() - (select max(received_at) from tillproof.events where delivered))::float8,
			(select count(*) from tillproof.workers where expires_at > now())
		from tillproof.work where kind <> 'job'`,
	).into(&st.Pending, &st.Parked, seconds{&st.OldestPending}, seconds{&st.OldestMessage},
		seconds{&st.Overdue}, seconds{&st.Silence}, &st.Workers))
	return st, err
}

// pruneBatch keeps each of Prune's transactions short.
const pruneBatch = 5000

// Prune removes old settled events with their history, and the bodies of old
// sent messages. Keys stay.
func (s *Store[Tx]) Prune(ctx context.Context, age time.Duration) (more bool, err error) {
	err = s.db.run(ctx, stmt(`
		with events as (
			delete from tillproof.events where id = any (array(
				select id from tillproof.events
				where received_at < now() - $1::interval and not exists (select from tillproof.pending(id))
				order by received_at limit $2
			)) returning 1
		), signals as (
			delete from tillproof.signals where ctid = any (array(
				select ctid from tillproof.signals
				where at < now() - $1::interval and not exists (select from tillproof.pending(cause))
				order by at limit $2
			)) returning 1
		), attempts as (
			delete from tillproof.attempts where id = any (array(
				select id from tillproof.attempts where at < now() - $1::interval order by at limit $2
			)) returning 1
		), messages as (
			update tillproof.messages set body = null where ctid = any (array(
				select ctid from tillproof.messages m
				where created_at < now() - $1::interval and body is not null
					and not exists (select from tillproof.work where kind = 'message:' || m.topic and key = m.key)
				order by created_at limit $2
			)) returning 1
		), workers as (
			delete from tillproof.workers where expires_at < now() - interval '1 day'
		)
		select $2 in ((select count(*) from events), (select count(*) from signals),
			(select count(*) from attempts), (select count(*) from messages))`,
		millis(age), pruneBatch).into(&more))
	return more, err
}
