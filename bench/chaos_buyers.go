package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/stripesim"
)

// shoppers is how many buyers are at their stories at once.
const shoppers = 32

// A buyer plays one account's story at Stripe. After an error it does no harm,
// and leave reports it.
type buyer struct {
	*account
	s      *storm
	ctx    context.Context
	random *rand.Rand
	err    error

	spared     bool     // none of its events meets a fault of delivery
	owners     []string // its Stripe customer and guest sessions
	seen       map[string]bool
	held       []*stripesim.Event
	overtaken  int // how many of held have been passed by a later event
	deliveries errgroup.Group
}

func (s *storm) newBuyer(ctx context.Context, spared bool) *buyer {
	a, number := s.open()
	b := &buyer{account: a, s: s, ctx: ctx, random: rand.New(rand.NewPCG(s.seed, number)), spared: spared, seen: map[string]bool{}}
	b.err = s.await(ctx, "a new user", `insert into users (id) values ($1) on conflict (id) do update set id = $1 returning true`, a.id)
	return b
}

// shop plays the story of a new account.
func (s *storm) shop(ctx context.Context) error {
	b := s.newBuyer(ctx, false)
	if b.chance(10) {
		b.subscribe()
	} else {
		for range 1 + b.random.IntN(5) {
			b.buyPack()
		}
	}
	return b.leave()
}

func (b *buyer) subscribe() {
	plans := []string{"price_pro", "price_max"}
	choice := b.random.IntN(2)
	plan := b.pay(plans[choice], stripesim.PayOptions{BornIncomplete: b.chance(30)})
	b.step()
	if b.chance(30) {
		b.buyPack()
	}
	if b.chance(20) {
		b.check(b.s.sim.ChangePlan(plan.Subscription, plans[1-choice]))
		b.step()
	}
	for range b.random.IntN(3) {
		paid := b.chance(85)
		b.renew(plan, paid)
		b.step()
		if !paid {
			b.check(b.s.sim.Recover(plan.Subscription))
			b.step()
		}
	}
	if b.chance(40) {
		b.cancel(plan)
		b.step()
	}
}

func (b *buyer) buyPack() {
	delayed := b.chance(4)
	pack := b.pay("price_pack", stripesim.PayOptions{Delayed: delayed})
	if b.chance(5) {
		b.visit("/success?session_id=" + pack.Session)
	}
	b.step()
	switch {
	case delayed:
		b.check(b.s.sim.Settle(pack.Session, true))
	case b.chance(6):
		b.refund(pack, 100*b.random.Int64N(10))
	case b.chance(1):
		dispute, err := b.s.sim.Dispute(pack.Charge)
		b.s.disputes.Add(1)
		b.step()
		b.check(errors.Join(err, b.s.sim.CloseDispute(dispute, b.chance(50))))
	}
	b.step()
}

// pay goes through Checkout as the shop sets it up: a guest until the first plan.
func (b *buyer) pay(price string, o stripesim.PayOptions) stripesim.Purchase {
	session, err := b.s.sim.NewSession(stripesim.SessionParams{
		Customer: b.customer, Guest: b.customer == "", Reference: b.id, Prices: []string{price},
	})
	b.check(err)
	o.Email = b.id + "@example.com"
	p, err := b.s.sim.Pay(session, o)
	b.check(err)
	b.s.purchases.Add(1)
	b.sessions = append(b.sessions, session)
	switch {
	case p.Customer == "":
		b.owners = append(b.owners, session)
	case b.customer == "":
		b.customer, b.owners = p.Customer, append(b.owners, p.Customer)
	}
	return p
}

func (b *buyer) renew(plan stripesim.Purchase, paid bool) {
	_, err := b.s.sim.Renew(plan.Subscription, paid)
	b.check(err)
	b.s.renewals.Add(1)
}

// refund gives back everything if amount is 0.
func (b *buyer) refund(pack stripesim.Purchase, amount int64) {
	_, err := b.s.sim.Refund(pack.Charge, amount)
	b.check(err)
	b.s.refunds.Add(1)
}

func (b *buyer) cancel(plan stripesim.Purchase) {
	b.check(b.s.sim.Cancel(plan.Subscription))
	b.s.cancellations.Add(1)
}

// step sends the news. Half of the time the next change comes while it is handled.
func (b *buyer) step() {
	b.announce()
	if b.chance(50) {
		b.check(b.deliveries.Wait())
	}
}

func (b *buyer) chance(percent int) bool { return b.random.IntN(100) < percent }

func (b *buyer) check(err error) {
	if err != nil && b.err == nil {
		b.err = fmt.Errorf("%s: %w", b.id, err)
	}
}
