package specimens

import (
	"context"
	"errors"
	"log"
	"slices"
	"strings"
	"time"
)

const inboxSchema = `
	create table if not exists inbox (
		subject      text primary key,
		signals      bigint not null default 1,
		settled      bigint not null default 0, -- the signals that a committed read has covered
		claims       bigint not null default 0, -- the latest token
		fence        bigint not null default 0, -- the latest token that committed
		leased_until timestamptz not null default now()
	);
	create index if not exists inbox_due on inbox (leased_until) where signals > settled;`

// A lease only spares work and spaces retries. Safety rests on the fence.
const (
	leaseTime    = "150 milliseconds"
	pollInterval = 50 * time.Millisecond
	workers      = poolSize - 8 // The rest of the pool is for requests.
)

type lease struct {
	subject        string
	token, signals int64
}

var errFenced = errors.New("a later claim has committed")

// useInbox stores a signal for each subject and leaves the work to workers, on database/sql.
//
// The fence turns a worker away once a later claim has committed, not once one has been made. Workers that
// outlast their lease therefore cannot keep each other from finishing.
func (a *app) useInbox() (err error) {
	a.schema += inboxSchema
	nudge := make(chan struct{}, workers)
	wake := func() {
		select {
		case nudge <- struct{}{}:
		default:
		}
	}
	a.submit = func(ctx context.Context, jobs ...job) error {
		if len(jobs) == 0 {
			return nil
		}
		defer wake()
		return signal(ctx, a.db, jobs)
	}
	a.claim = func(ctx context.Context) (lease, bool, error) { return claimFor(ctx, a.db, leaseTime) }
	a.fence = func(ctx context.Context, tx querier, l lease) error { return settleIf(ctx, tx, l, "fence < $2") }
	a.background = func(ctx context.Context) {
		for range workers {
			go a.worker(ctx, nudge)
		}
		for tick := time.Tick(pollInterval); ctx.Err() == nil; <-tick {
			wake()
		}
	}
	a.db, err = openSQL(a.databaseURL)
	return err
}

func signal(ctx context.Context, q querier, jobs []job) error {
	subjects := make([]string, len(jobs))
	for i, j := range jobs {
		subjects[i] = j.subject()
	}
	slices.Sort(subjects) // Rows are locked in one order.
	return q.exec(ctx, `
		insert into inbox (subject) select jsonb_array_elements_text($1::jsonb)
		on conflict (subject) do update set signals = inbox.signals + 1`, jsonArray(slices.Compact(subjects)))
}

func claimFor(ctx context.Context, q querier, interval string) (l lease, found bool, err error) {
	found, err = scan(q.row(ctx, `
		update inbox set claims = claims + 1, leased_until = now() + $1::interval
		where subject = (
			select subject from inbox where signals > settled and leased_until <= now()
			order by leased_until limit 1 for update skip locked)
		returning subject, claims, signals`, interval), &l.subject, &l.token, &l.signals)
	return l, found, err
}

// settleIf locks the subject's row until commit, and marks the signals that the claim saw as settled.
func settleIf(ctx context.Context, tx querier, l lease, condition string) error {
	_, found, err := one[bool](ctx, tx, `
		update inbox set fence = $2, settled = greatest(settled, $3),
			leased_until = case when claims = $2 then now() else leased_until end
		where subject = $1 and `+condition+` returning true`, l.subject, l.token, l.signals)
	if err == nil && !found {
		return errFenced
	}
	return err
}

func (a *app) worker(ctx context.Context, nudge <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-nudge:
		}
		for more := true; more; {
			l, found, err := a.claim(ctx)
			if more = found; found {
				err = a.work(ctx, l)
			}
			if err != nil {
				log.Printf("worker: %s: %v", l.subject, err) // It is due again when the lease ends.
			}
		}
	}
}

func (a *app) work(ctx context.Context, l lease) error {
	k, id, _ := strings.Cut(l.subject, " ")
	out, err := a.read(ctx, a.db, job{kind: kind(k), id: id})
	if err != nil {
		return err
	}
	return a.db.transact(ctx, func(tx querier) error {
		if err := a.fence(ctx, tx, l); err != nil {
			return err
		}
		if len(out.next) > 0 {
			if err := signal(ctx, tx, out.next); err != nil {
				return err
			}
		}
		return a.writeAll(ctx, tx, out.changes)
	})
}
