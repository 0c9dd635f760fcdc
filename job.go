package tillproof

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

type job[Tx any] struct {
	interval time.Duration
	fn       workFunc[Tx]
}

// errJobDone takes a finished job down the path that releases a lease. A job is
// never settled, because its row holds the time of its next run.
var errJobDone = errors.New("tillproof: the job is done")

// Every has [Runtime.Run] run a named job on one replica at a time: first at once,
// then an interval after each success. A failure is retried with backoff, and is
// never parked. A long job calls [Work.Checkpoint] as it goes.
func (r *Runtime[Tx]) Every(name string, interval time.Duration, fn func(ctx context.Context, w *Work[Tx]) error) {
	if interval <= 0 {
		panic(fmt.Sprintf("tillproof: the interval of the job %q is not positive", name))
	}
	register(r.jobs, "job", name, job[Tx]{interval, fn})
}

// Exclusive runs fn now under the lease of a named job, and returns its error.
// If the job stays held for [Tuning.Wait], the error wraps [ErrUnsettled].
func (r *Runtime[Tx]) Exclusive(ctx context.Context, name string, fn func(ctx context.Context, w *Work[Tx]) error) error {
	if err := checkName("job", name); err != nil {
		return err
	}
	for started := time.Now(); ; {
		c, _, err := r.store.ClaimJob(ctx, name, true, r.cfg.Lease)
		if err != nil {
			return err
		}
		if c != nil {
			return r.runJob(ctx, *c, fn)
		}
		if time.Since(started) >= r.cfg.Wait {
			return fmt.Errorf("%w: the job %q is running elsewhere", ErrUnsettled, name)
		}
		if err := sleep(ctx, 50*time.Millisecond, nil); err != nil {
			return err
		}
	}
}

func (r *Runtime[Tx]) schedule(ctx context.Context, name string, j job[Tx]) {
	// Jobs resume from their checkpoints, so a shutdown does not wait for them.
	jobCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(errStopping) })()
	for ctx.Err() == nil {
		query, cancel := r.bookkeeping(ctx)
		c, wait, err := r.store.ClaimJob(query, name, false, r.cfg.Lease)
		cancel()
		switch {
		case c != nil:
			_ = r.runJob(jobCtx, *c, j.fn) // Its failure is logged and stored.
			continue
		case err != nil && ctx.Err() == nil:
			r.cfg.Logger.ErrorContext(ctx, "tillproof: cannot claim a job", "job", name, "error", err)
			wait = 5 * r.cfg.Poll
		}
		// The cap lets a shorter interval, or a Wake, take effect.
		_ = sleep(ctx, min(max(wait, min(r.cfg.Poll, j.interval)), time.Minute), nil)
	}
}

func (r *Runtime[Tx]) runJob(ctx context.Context, c store.Claim, fn workFunc[Tx]) error {
	c.Priority = int(Background)
	a := r.begin(ctx, c, func(*attempt) {})
	r.run(a, func() error {
		if err := r.work(a, fn); err != nil {
			return err
		}
		return errJobDone
	})
	if errors.Is(a.err, errJobDone) {
		return nil // Only the time of its next run was not stored.
	}
	return a.err
}

// rescheduleJob adapts the outcome of an attempt to a job.
func (r *Runtime[Tx]) rescheduleJob(rel store.Release, err error) store.Release {
	interval := r.jobs[rel.Key].interval
	if errors.Is(err, errJobDone) || rel.Outcome == store.Ignored {
		rel.Attempts, rel.Failures = 0, 0
		return store.Release{Claim: rel.Claim, Outcome: store.Done, Delay: interval}
	}
	rel.Outcome, rel.Attempts, rel.Delay = store.Retry, 0, min(rel.Delay, interval)
	return rel
}

func (r *Runtime[Tx]) prune(ctx context.Context, w *Work[Tx]) error {
	for {
		more, err := r.store.Prune(ctx, r.cfg.Retention)
		if err != nil || !more {
			return err
		}
		if err := w.Checkpoint(ctx, nil); err != nil {
			return err
		}
	}
}
