package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/tillproof/tillproof/triage"
)

func age(a *triage.Age) seconds { return seconds{(*time.Duration)(a)} }

func (d desk[Tx]) Status(ctx context.Context) (triage.Status, error) {
	stats, err := d.s.Stats(ctx)
	if err != nil {
		return triage.Status{}, err
	}
	status := triage.Status{
		Pending: stats.Pending, Parked: stats.Parked, Workers: stats.Workers,
		OldestPending: triage.Age(stats.OldestPending), OldestMessage: triage.Age(stats.OldestMessage),
		Overdue: triage.Age(stats.Overdue), Silence: triage.Age(stats.Silence),
	}
	err = d.run(ctx,
		stmt(`select now()`).into(&status.Now),
		stmt(`
			select kind, count(*) filter (where not parked), count(*) filter (where parked),
				extract(epoch from now() - min(since) filter (where not parked))::float8
			from tillproof.work where kind <> 'job' group by kind order by kind`,
		).each(collect(&status.Queues, func(q *triage.Queue) []any { return []any{&q.Kind, &q.Pending, &q.Parked, age(&q.Oldest)} })),
		selectWork(&status.Jobs, `tillproof.work where kind = 'job' order by key`))
	return status, err
}

func (d desk[Tx]) Work(ctx context.Context, f triage.WorkFilter) (work []triage.Work, err error) {
	err = d.run(ctx, selectWork(&work,
		`tillproof.work where kind <> 'job' and parked = $1 order by since, kind, key offset $2 limit $3`,
		f.Parked, f.Offset, cmp.Or(f.Limit, triage.DefaultLimit)))
	return work, err
}

func selectWork(work *[]triage.Work, from string, args ...any) statement {
	return stmt(`
		select kind, key, attempts, since, run_at, coalesce(error, ''), case
			when parked then 'parked' when run_at <= now() then 'due'
			when token is not null then 'running' when error is null then 'pending' else 'retrying' end
		from `+from, args...,
	).each(collect(work, func(w *triage.Work) []any {
		return []any{&w.Kind, &w.Key, &w.Attempts, &w.Since, &w.RunAt, &w.Error, &w.State}
	}))
}

// sample measures the queue, unless some worker has done so this minute.
func (s *Store[Tx]) sample(ctx context.Context) error {
	return s.db.run(ctx, stmt(`
		with pruned as (delete from tillproof.samples where at < now() - interval '8 days')
		insert into tillproof.samples (at, pending, oldest)
		select date_trunc('minute', now()), count(*), coalesce(now() - min(since), '0')
		from tillproof.work where kind <> 'job' and not parked
			and not exists (select from tillproof.samples where at = date_trunc('minute', now()))
		on conflict do nothing`))
}

// History also counts the work that is pending now back to when it began, so that
// a backlog shows even when it has grown because no worker is there to sample it.
func (d desk[Tx]) History(ctx context.Context, step time.Duration, n int) (samples []triage.Sample, err error) {
	err = d.run(ctx, stmt(`
		with span as (
			select date_bin($1::interval, now(), 'epoch') - $1::interval * ($2::integer - 1) as start
		), sampled as (
			select date_bin($1::interval, at, start) as at, max(pending) as pending, max(oldest) as oldest
			from span, tillproof.samples where at >= start group by 1
		), waiting as (
			select date_bin($1::interval, greatest(since, start), start) as at, count(*) as added, min(since) as since
			from span, tillproof.work where kind <> 'job' and not parked group by 1
		)
		select at, greatest(pending, sum(added) over so_far, 0)::bigint,
			extract(epoch from greatest(oldest, least(at + $1::interval, now()) - min(since) over so_far))::float8,
			pending is not null
		from (select start + $1::interval * i as at from span, generate_series(0, $2::integer - 1) i) steps
			left join sampled using (at) left join waiting using (at)
		window so_far as (order by at) order by at`, millis(max(step, time.Minute)), n,
	).each(collect(&samples, func(s *triage.Sample) []any { return []any{&s.At, &s.Pending, age(&s.Oldest), &s.Watched} })))
	return samples, err
}
