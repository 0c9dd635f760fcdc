package tillproof

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

var (
	errTimedOut = fmt.Errorf("tillproof: the attempt ran past Config.Timeout: %w", context.DeadlineExceeded)
	errStopping = errors.New("tillproof: the worker is shutting down")
	errCrashed  = errors.New("tillproof: the attempts were used up by workers that died or froze")
	errExited   = errors.New("tillproof: the handler's goroutine exited")
)

// An attempt is one lease, from its claim to its outcome.
type attempt struct {
	store.Claim
	event *Event // for an event's own work

	ctx      context.Context // ends with the lease
	cancel   context.CancelCauseFunc
	deadline *time.Timer
	record   func(store.Outcome) // ends the span
	then     func(*attempt)
	ended    chan struct{}

	mu      sync.Mutex
	renewal *time.Timer // nil once the lease needs no more renewing

	signalled bool  // it made other subjects due
	enqueued  bool  // or messages
	err       error // nil if it settled its signals
}

type attemptKey struct{}

// start works claims in the background, and calls then as each one ends. e, if
// not nil, is the event that the claim of kind "event" is on. It returns the events
// that may share a transaction, which the caller must pass on to r.sharing.
func (r *Runtime[Tx]) start(ctx context.Context, claims []store.Claim, e *Event, then func(*attempt)) (shared []*attempt) {
	for _, c := range claims {
		a := r.begin(ctx, c, then)
		switch {
		case c.Attempts > r.cfg.MaxAttempts && !c.Early:
			go r.run(a, func() error { return Permanent(errCrashed) })
		case c.Kind != store.EventKind:
			go r.run(a, func() error { return r.work(a, r.kinds[c.Kind]) })
		case r.prepare(a, e):
			shared = append(shared, a)
		default:
			r.goAlone(a)
		}
	}
	return shared
}

func (r *Runtime[Tx]) begin(ctx context.Context, c store.Claim, then func(*attempt)) *attempt {
	a := &attempt{Claim: c, then: then, ended: make(chan struct{})}
	ctx, a.record = r.tel.startAttempt(ctx, c)
	a.ctx, a.cancel = context.WithCancelCause(context.WithValue(ctx, attemptKey{}, a))
	a.deadline = time.AfterFunc(r.cfg.Timeout, func() { a.cancel(errTimedOut) })
	r.keepRenewing(a)
	if c.Kind != store.EventKind {
		r.held.Store(c.Subject, a)
	}
	return a
}

func (r *Runtime[Tx]) keepRenewing(a *attempt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.renewal == nil {
		a.renewal = time.AfterFunc(r.cfg.Lease/3, func() { r.renew(a) })
	}
}

// renew keeps the lease until the attempt's context ends. The next renewal is
// scheduled first, so that one slow reply does not cost the lease.
func (r *Runtime[Tx]) renew(a *attempt) {
	a.mu.Lock()
	renewing := a.renewal != nil && a.ctx.Err() == nil
	if renewing {
		a.renewal.Reset(r.cfg.Lease / 3)
	}
	a.mu.Unlock()
	if !renewing {
		return
	}
	// Not a.ctx: cancelling a statement costs its connection.
	ctx, cancel := r.bookkeeping(context.Background())
	defer cancel()
	if err := r.store.Renew(ctx, a.Claim, r.cfg.Lease); errors.Is(err, ErrLeaseLost) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.renewal != nil {
			a.cancel(err)
		}
	}
}

// stopRenewing comes before the statement that ends the lease, which a renewal
// would mistake for a takeover.
func (a *attempt) stopRenewing() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.renewal != nil {
		a.renewal.Stop()
		a.renewal = nil
	}
}

// run ends a with the result of fn, however fn ends.
func (r *Runtime[Tx]) run(a *attempt, fn func() error) {
	err := errExited
	defer func() { r.end(a, err) }()
	err = r.guard(fn)
}

// guard turns a panic in the application's code into an error.
func (r *Runtime[Tx]) guard(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
			r.cfg.Logger.Error("tillproof: a handler panicked", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return fn()
}

// end closes an attempt. With a nil err, its transaction has settled it.
func (r *Runtime[Tx]) end(a *attempt, err error) {
	a.stopRenewing()
	a.deadline.Stop()
	outcome := store.Done
	if err != nil {
		outcome, a.err = r.release(a, err)
	}
	a.record(outcome)
	a.cancel(nil)
	if a.Kind != store.EventKind {
		r.held.CompareAndDelete(a.Subject, a)
	}
	close(a.ended)
	if a.enqueued {
		r.wake()
	}
	a.then(a)
}

// release stores the outcome of an attempt that returned err. The error that it
// returns is nil if the work is settled all the same.
func (r *Runtime[Tx]) release(a *attempt, err error) (store.Outcome, error) {
	cause := context.Cause(a.ctx)
	if cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w: %w", cause, err)
	}
	if errors.Is(cause, errStopping) {
		err = Later(err, 0)
	}
	rel := r.cfg.judge(a.Claim, err)
	if a.Kind == store.JobKind {
		rel = r.rescheduleJob(rel, err)
	}

	ctx, cancel := r.bookkeeping(context.WithoutCancel(a.ctx))
	defer cancel()
	log := func(level slog.Level, msg string, args ...any) {
		r.cfg.Logger.Log(ctx, level, "tillproof: "+msg,
			append([]any{"kind", a.Kind, "key", a.Key, "attempt", a.Attempts, "error", rel.Error}, args...)...)
	}
	switch failure := r.store.Release(ctx, rel); {
	case errors.Is(failure, ErrLeaseLost):
		log(slog.LevelWarn, "the lease ended elsewhere: another worker took over, or a commit's reply was lost")
		return store.Retry, errors.Join(failure, err)
	case failure != nil:
		log(slog.LevelError, "cannot record an outcome; the work is retried when its lease ends", "database", failure)
		return store.Retry, err
	case rel.Outcome == store.Done:
		return rel.Outcome, nil
	case rel.Outcome == store.Ignored:
		log(slog.LevelDebug, "work ignored")
		return rel.Outcome, nil
	case rel.Outcome == store.Parked:
		log(slog.LevelError, "work parked")
	default:
		log(slog.LevelWarn, "work failed and will be retried", "in", rel.Delay)
	}
	return rel.Outcome, err
}
