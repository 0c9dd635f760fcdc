package tillproof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

type eventHandler[Tx any] struct {
	key  func(Event) string // nil unless set by OnOnce
	fn   func(context.Context, Tx, Event) error
	cost atomic.Int64 // how long fn usually takes
}

// On sets the handler for events of a type. Its writes to tx commit once for each
// event id, or not at all. It may be called more than once, so it must have no
// effect outside tx; [Runtime.Enqueue] is for those. It must not end tx.
//
// Stripe can send two events for one change, and in any order. For an effect that
// adds up use [Runtime.OnOnce], and to mirror state use [Runtime.Route].
func (r *Runtime[Tx]) On(eventType string, fn func(ctx context.Context, tx Tx, e Event) error) {
	r.OnOnce(eventType, nil, fn)
}

// OnOnce is [Runtime.On] for a handler that begins with [Runtime.Once]: fn runs
// only if key(e) is new. It saves a round trip.
func (r *Runtime[Tx]) OnOnce(eventType string, key func(e Event) string, fn func(ctx context.Context, tx Tx, e Event) error) {
	h := &eventHandler[Tx]{key: key, fn: fn}
	h.cost.Store(int64(inlineBudget / 2))
	register(r.handlers, "event type", eventType, h)
}

func (r *Runtime[Tx]) goAlone(a *attempt) {
	r.keepRenewing(a) // A shared transaction may have failed at its very end.
	go r.run(a, func() error { return r.handleAlone(a) })
}

// handleAlone gives an event a transaction of its own.
func (r *Runtime[Tx]) handleAlone(a *attempt) error {
	if a.event == nil {
		select {
		case r.large <- struct{}{}:
			defer func() { <-r.large }()
		case <-a.ctx.Done():
			return Later(a.ctx.Err(), 0)
		}
		if err := r.loadEvent(a); err != nil {
			return err
		}
	}
	if r.handlers[a.event.Type] == nil {
		// During a deploy another replica may have one.
		return fmt.Errorf("tillproof: this process has no handler for %s", a.event.Type)
	}
	return r.commitEvents(a.ctx, r.txOptions(), []*attempt{a}, func(call func(*attempt) error) error { return call(a) })
}

func (r *Runtime[Tx]) loadEvent(a *attempt) error {
	payload, err := r.store.Payload(a.ctx, a.Key)
	if err != nil {
		return err
	}
	if payload == nil {
		return Permanent(errors.New("tillproof: the event's payload was erased"))
	}
	e, err := parseEvent(payload)
	a.event = &e
	return Permanent(err)
}

// commitEvents settles a group of events in one fenced transaction. Once that has
// begun, each must call every member's handler through the function it is given.
func (r *Runtime[Tx]) commitEvents(ctx context.Context, opts store.TxOptions, group []*attempt, each func(call func(*attempt) error) error) error {
	f := store.Finish{Settle: true}
	keys := make(map[*attempt]string, len(group))
	for _, a := range group {
		f.Claims = append(f.Claims, a.Claim)
		if key := r.handlers[a.event.Type].key; key != nil {
			keys[a] = key(*a.event)
			if err := checkName("key", keys[a]); err != nil {
				return Permanent(err)
			}
			opts.Keys = append(opts.Keys, keys[a])
		}
	}
	return r.store.Commit(ctx, opts, func(tx Tx, first []string) (store.Finish, error) {
		err := each(func(a *attempt) (err error) {
			key, keyed := keys[a]
			if at := slices.Index(first, key); !keyed || at >= 0 {
				if keyed {
					first[at] = "" // A twin may be later in the group.
				}
				err = r.handlers[a.event.Type].call(ctx, tx, a)
			}
			return cmp.Or(err, r.store.Handled(tx, err == nil && a == group[len(group)-1]))
		})
		if err == nil {
			for _, a := range group {
				a.stopRenewing()
			}
		}
		return f, err
	})
}

// call runs the handler with the attempt's context, cut short if txCtx ends.
func (h *eventHandler[Tx]) call(txCtx context.Context, tx Tx, a *attempt) error {
	ctx := a.ctx
	if txCtx != ctx {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(txCtx, cancel)()
	}
	started := time.Now()
	cost := shareLimit // A failure undoes its neighbours' work, which is dear.
	defer func() { h.observe(cost) }()
	err := h.fn(ctx, tx, *a.event)
	if err == nil {
		cost = time.Since(started)
	}
	return err
}

// observe moves the cost quickly down and slowly up. A busy CPU makes calls look
// slow, and smaller groups would only make it busier.
func (h *eventHandler[Tx]) observe(cost time.Duration) {
	change := int64(cost) - h.cost.Load()
	h.cost.Add(min(change/4, change/32))
}
