package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

// A freeze is aimed where only the fence can help. A replica is stopped with
// Stripe's answer about an account on its way, the account changes, and another
// replica applies that. Then the sleeper wakes with its old answer, and nothing
// more happens to the account, so a stale write would stay to be found.

// A trap freezes the first replica to make a certain read.
type trap struct {
	read   string // the start of the path and query
	caught chan *replica
}

func (f *faults) spring(caller *replica, c *stripesim.Call) {
	t := f.trap.Load()
	if t == nil || !strings.HasPrefix(c.Path+"?"+c.Query, t.read) || !f.trap.CompareAndSwap(t, nil) {
		return
	}
	caller.frozen.Store(true)
	if caller.Freeze() != nil {
		caller.wake()
		caller = nil
	}
	t.caught <- caller
}

func (r *replica) wake() {
	r.Thaw()
	r.frozen.Store(false)
}

func (s *storm) outsleepRefund(ctx context.Context, _ *rand.Rand) error {
	b := s.newBuyer(ctx, true)
	pack := b.pay("price_pack", stripesim.PayOptions{})
	return s.outsleep(b, "/v1/checkout/sessions/"+pack.Session, func() { b.refund(pack, 300) })
}

func (s *storm) outsleepCancellation(ctx context.Context, _ *rand.Rand) error {
	b := s.newBuyer(ctx, true)
	plan := b.pay("price_pro", stripesim.PayOptions{})
	b.announce()
	if err := b.leave(); err != nil {
		return err
	}
	s.awaitAgreement(b)
	b.renew(plan, true)
	return s.outsleep(b, "/v1/entitlements/active_entitlements?customer="+plan.Customer, func() { b.cancel(plan) })
}

// outsleep delivers b's news, freezes the replica that makes the read, and wakes
// it once change has been applied.
func (s *storm) outsleep(b *buyer, read string, change func()) error {
	s.process.Lock()
	defer s.process.Unlock()
	t := &trap{read: read, caught: make(chan *replica, 1)}
	s.trap.Store(t)
	b.announce()
	if err := until(b.ctx, 2*time.Minute, "the read "+read, func() bool { return len(t.caught) > 0 }); err != nil {
		return err
	}
	if sleeper := <-t.caught; sleeper != nil {
		frozen := time.Now()
		change()
		b.announce()
		s.awaitAgreement(b)
		time.Sleep(shopLease + shopLease/10 - time.Since(frozen))
		sleeper.wake()
		s.freeze.fired.Add(1)
	}
	return b.leave()
}

// awaitAgreement gives up before a sleeper's call to Stripe would time out. The
// verdict does not rest on it.
func (s *storm) awaitAgreement(b *buyer) {
	_ = until(b.ctx, 8*time.Second, "agreement", func() bool {
		got, err := s.holdings(b.ctx, b.id)
		return err == nil && got[b.id] == s.owed(b.account)
	})
}
