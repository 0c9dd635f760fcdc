package tillproof

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// Settle stores signals and works them now, with all that they signal in turn,
// in either mode. It waits up to [Tuning.Wait] for what others hold.
//
// If the work is stored but not all done, the error wraps [ErrUnsettled], and
// also the handler's error if it ran in this call.
func (r *Runtime[Tx]) Settle(ctx context.Context, signals ...Signal) error {
	if err := checkSignals(signals); err != nil || len(signals) == 0 {
		return err
	}
	return r.settle(ctx, &submission{cause: "call_" + rand.Text(), signals: signals})
}

// settle is inline mode: store, then work what is free and wait for the rest.
//
// Its first commit does not wait for the disk. Success rests on the effect's
// commit, which does, and which flushes all before it.
func (r *Runtime[Tx]) settle(ctx context.Context, s *submission) error {
	s.claimEvent, s.claimSignals = true, true
	if err := r.submit(s); err != nil {
		return err
	}
	p := pursuit[Tx]{Runtime: r, submission: s, started: time.Now(), failed: map[Subject]bool{}, awaited: map[Subject]bool{}}
	wanted := len(s.signals)
	if s.handled {
		wanted++
	}
	if p.work(ctx, s.claims) && len(s.claims) == wanted {
		return nil
	}
	defer r.wake() // For whatever this call leaves behind.
	for {
		if over, err := p.step(ctx); over {
			return err
		}
	}
}

// A pursuit follows one cause until its work is settled or cannot be.
type pursuit[Tx any] struct {
	*Runtime[Tx]
	*submission
	started time.Time
	errs    []error
	failed  map[Subject]bool // in this call
	awaited map[Subject]bool // seen held by another
}

// work runs claims to their end, even if the caller hangs up. It reports whether
// they were all settled and signalled nothing.
func (p *pursuit[Tx]) work(ctx context.Context, claims []store.Claim) (complete bool) {
	ended := make(chan *attempt, len(claims))
	for _, a := range p.start(context.WithoutCancel(ctx), claims, p.event, func(a *attempt) { ended <- a }) {
		p.sharing.do(a)
	}
	complete = true
	for range claims {
		a := <-ended
		complete = complete && a.err == nil && !a.signalled
		if a.err != nil && !errors.Is(a.err, ErrLeaseLost) {
			p.errs = append(p.errs, a.err)
			p.failed[a.Subject] = true
		}
	}
	return complete
}

// step looks at what is pending, then works it, waits for it, or gives up.
func (p *pursuit[Tx]) step(ctx context.Context) (over bool, err error) {
	query, cancel := p.bookkeeping(ctx)
	defer cancel()
	pending, err := p.store.Pending(query, p.cause)
	if err != nil {
		return true, p.unsettled(err)
	}
	if len(pending) == 0 {
		return true, nil
	}

	var free, held []Subject
	for _, w := range pending {
		switch {
		case w.Parked, p.failed[w.Subject]:
		case w.Held:
			p.awaited[w.Subject] = true
			held = append(held, w.Subject)
		case w.BackingOff && p.awaited[w.Subject]:
			// The attempt that this call waited for failed. So would its own.
		case w.Kind == store.EventKind || p.kinds[w.Kind] != nil:
			free = append(free, w.Subject)
		default:
			held = append(held, w.Subject) // It is another process's to work.
		}
	}
	if len(free)+len(held) == 0 || time.Since(p.started) > p.cfg.Timeout+p.cfg.Wait {
		return true, p.unsettled(nil)
	}
	if len(free) > 0 {
		// A hang-up must not lose the reply that brings the leases.
		query, cancel := p.bookkeeping(context.WithoutCancel(ctx))
		defer cancel()
		claims, err := p.store.Seize(query, free, p.cfg.Lease)
		if err != nil {
			return true, p.unsettled(err)
		}
		if len(claims) > 0 {
			p.work(ctx, claims)
			return false, nil
		}
		held = free
	}
	if time.Since(p.started) >= p.cfg.Wait {
		return true, p.unsettled(nil)
	}
	if err := p.await(ctx, held[0]); err != nil {
		return true, p.unsettled(err)
	}
	return false, nil
}

// await pauses, with no connection held, until s is worth another look.
func (p *pursuit[Tx]) await(ctx context.Context, s Subject) error {
	waited := time.Since(p.started)
	left := p.cfg.Wait - waited
	if a, ok := p.held.Load(s); ok {
		return sleep(ctx, min(left, p.cfg.Lease), a.(*attempt).ended)
	}
	// However many wait, they ask about a thousand times a second between them.
	crowd := time.Duration(p.waiters.Add(1)) * time.Millisecond
	defer p.waiters.Add(-1)
	return sleep(ctx, min(left, crowd+min(waited/4, 50*time.Millisecond)), nil)
}

func (p *pursuit[Tx]) unsettled(err error) error {
	if err = errors.Join(append(p.errs, err)...); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsettled, err)
	}
	return ErrUnsettled
}
