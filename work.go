package tillproof

import (
	"context"
	"errors"

	"github.com/tillproof/tillproof/internal/store"
)

type workFunc[Tx any] func(ctx context.Context, w *Work[Tx]) error

// Handle sets the handler for subjects of a kind. It runs under a lease that is
// renewed until [Tuning.Timeout], with no connection held: read what is true now,
// then write it with [Work.Commit]. Its context ends if the lease is lost.
func (r *Runtime[Tx]) Handle(kind string, fn func(ctx context.Context, w *Work[Tx]) error) {
	if err := checkKind(kind); err != nil {
		panic(err)
	}
	register(r.kinds, "kind", kind, fn)
}

// Work is one attempt at a subject. It is not safe for concurrent use.
type Work[Tx any] struct {
	Subject
	Priority Priority
	Attempt  int // from 1

	r       *Runtime[Tx]
	a       *attempt
	signals []Signal
	tried   bool  // Commit was called
	err     error // and returned this
}

func (r *Runtime[Tx]) work(a *attempt, fn workFunc[Tx]) error {
	w := &Work[Tx]{Subject: a.Subject, Priority: Priority(a.Priority), Attempt: a.Attempts, r: r, a: a}
	err := fn(a.ctx, w)
	switch {
	case w.tried && w.err == nil && a.Kind != store.JobKind:
		if err != nil {
			r.cfg.Logger.ErrorContext(a.ctx, "tillproof: a handler failed after its commit, and is not retried",
				"kind", a.Kind, "key", a.Key, "error", err)
		}
		return nil
	case err != nil:
		return err
	case w.tried:
		return w.err // A handler cannot settle its work by dropping this.
	}
	return w.Commit(a.ctx, nil)
}

// Signal adds signals to the next [Work.Commit] or [Work.Checkpoint], and may be
// called inside one. Whoever waits for this work then waits for those too.
func (w *Work[Tx]) Signal(signals ...Signal) { w.signals = append(w.signals, signals...) }

// Commit runs fn in a transaction that commits only if the lease is still held,
// and that settles the signals stored before this attempt began. Call it once,
// last, and return its error. A handler that returns nil without calling it
// commits its signals and nothing else.
func (w *Work[Tx]) Commit(ctx context.Context, fn func(ctx context.Context, tx Tx) error) error {
	if w.tried {
		return errors.New("tillproof: Commit was called twice")
	}
	w.tried, w.err = true, errExited
	w.err = w.transact(ctx, w.Kind != store.JobKind, fn)
	return w.err
}

// Checkpoint is like [Work.Commit] but settles nothing, so it may be called many
// times. Each success restarts [Tuning.Timeout].
func (w *Work[Tx]) Checkpoint(ctx context.Context, fn func(ctx context.Context, tx Tx) error) error {
	err := w.transact(ctx, false, fn)
	if err == nil {
		w.a.deadline.Reset(w.r.cfg.Timeout)
	}
	return err
}

func (w *Work[Tx]) transact(ctx context.Context, settle bool, fn func(context.Context, Tx) error) (err error) {
	finish := func() (store.Finish, error) {
		if settle {
			w.a.stopRenewing()
		}
		f := store.Finish{Claims: []store.Claim{w.a.Claim}, Settle: settle}
		for _, s := range w.signals {
			f.Signals = append(f.Signals, store.Signal{Subject: s.Subject, Priority: int(s.Priority)})
		}
		return f, Permanent(checkSignals(w.signals))
	}
	before := len(w.signals)
	if fn == nil {
		var f store.Finish
		if f, err = finish(); err == nil {
			err = w.r.store.Finish(ctx, f)
		}
	} else {
		err = w.r.store.Commit(ctx, w.r.txOptions(), func(tx Tx, _ []string) (store.Finish, error) {
			if err := fn(ctx, tx); err != nil {
				return store.Finish{}, err
			}
			return finish()
		})
	}
	if err != nil {
		w.signals = w.signals[:before] // Those from fn were rolled back with it.
		return err
	}
	if len(w.signals) > 0 {
		w.signals, w.a.signalled = nil, true
		if !settle {
			w.r.wake()
		}
	}
	return nil
}

func (r *Runtime[Tx]) txOptions() store.TxOptions {
	return store.TxOptions{Stall: r.cfg.Lease, Timeout: r.cfg.Timeout}
}
