package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var concurrentUpdates = &check{
	id:    "concurrent-updates",
	holds: "two changes for one customer at once lose no update, and an older read never commits last",
	fix:   "Add to a balance in SQL (credits = credits + n), and hold a lock or lease on the customer from before the read of Stripe until the commit.",
	run: func(p *play) {
		if p.lacksProxy() {
			return
		}
		for _, s := range p.scenarios(p.adds, p.buying) {
			p.interleave(s, "a second purchase", repeatPurchase, func(t *rig.Trial, _ rig.Order) func() {
				rest := t.News()
				t.Buy(*p.pack)
				second := holdBack(t, s.eventType)
				t.Later(rest...)
				return func() { t.Deliver(second...) }
			})
		}
		for _, s := range p.overtakable() {
			control := p.interleave(s, "the cancellation", staleEvent, cancellation)
			if s.eventType == s.main && !s.grants {
				p.leapfrog(s, control)
			}
		}
	},
}

// A sequel prepares a second change for the customer, and returns the part that runs while the first is held.
type sequel func(*rig.Trial, rig.Order) func()

// cancellation delivers the rest of the first change beforehand, since afterwards it would heal an overwrite.
func cancellation(t *rig.Trial, order rig.Order) func() {
	return func() {
		t.Deliver(t.News()...)
		t.Cancel(order)
		t.Deliver(t.News()...)
	}
}

// overtakable are the events whose handler could write an old standing over a cancellation.
func (p *play) overtakable() []*scenario {
	if !p.shows(p.plan) || !p.showsStanding() {
		return nil
	}
	return p.scenarios(func(s *scenario) bool { return s.shows || !s.grants }, p.subscribing, p.changing)
}

// inTurn is the control of a race: the same deliveries, one after another.
func (p *play) inTurn(s *scenario, what string, owner *check, next sequel) func(*trial) {
	return p.control(owner, fmt.Sprintf("%v, then %s", s, what), func(t *rig.Trial) {
		order, e := s.stage(t)
		second := next(t, order)
		t.Deliver(e)
		t.Digest()
		second()
	})
}

func (p *play) interleave(s *scenario, what string, owner *check, next sequel) (control func(*trial)) {
	control = p.inTurn(s, what, owner, next)
	for _, call := range reads(s.calls) {
		p.trial(fmt.Sprintf("%v, overtaken by %s %v", s, what, call.After), func(t *rig.Trial) {
			order, e := s.stage(t)
			t.Race(call.After, func() { t.Deliver(e) }, next(t, order))
		}, control)
	}
	return control
}

// leapfrog has the worker with the older read write first: the newer must not give way to it.
func (p *play) leapfrog(s *scenario, control func(*trial)) {
	for _, call := range s.calls {
		if !call.Stripe {
			continue
		}
		p.trial(fmt.Sprintf("%v and the cancellation, both held %v", s, call.After), func(t *rig.Trial) {
			order, e := s.stage(t)
			t.Introduce(t.News()...)
			t.Leapfrog(call.After, func() { t.Deliver(e) }, func() {
				t.Cancel(order)
				end, rest := rig.Split(t.News(), subscriptionEvents)
				t.Later(rest...)
				t.Deliver(end...)
			})
		}, control)
	}
}
