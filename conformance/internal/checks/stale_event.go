package checks

import (
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var staleEvent = &check{
	id:    "stale-event",
	holds: "in every order of events, the state equals Stripe's now",
	fix:   "Take an event as a signal: lock the customer, read its subscriptions and entitlements from Stripe, and store that. Neither the payload nor its `created` second says what is true now.",
	run: func(p *play) {
		if p.lacksStanding() {
			return
		}
		standing := func(t *rig.Trial) []event { return holdBack(t, subscriptionEvents, entitlementEvents) }
		subscribed := func(t *rig.Trial) rig.Order {
			order := t.Buy(*p.plan)
			t.Sync()
			return order
		}
		for name, at := range map[string]func(*rig.Trial, func()){
			"": func(_ *rig.Trial, fn func()) { fn() },
			" within one second": func(t *rig.Trial, fn func()) {
				defer t.StopClock()()
				fn()
			},
		} {
			p.everyOrder("a subscription is incomplete, then active"+name, func(t *rig.Trial) []event {
				t.SignUp()
				at(t, func() { t.Buy(*p.plan, pay{BornIncomplete: true}) })
				return standing(t)
			})
			p.everyOrder("a subscription changes, then ends"+name, func(t *rig.Trial) []event {
				order := subscribed(t)
				at(t, func() {
					p.alter(t, order)
					t.Cancel(order)
				})
				return standing(t)
			})
		}
		p.everyOrder("a subscription begins and ends", func(t *rig.Trial) []event {
			t.Cancel(t.Buy(*p.plan))
			return standing(t)
		})
		p.trial("a subscription's checkout is delivered after its end", func(t *rig.Trial) {
			order := t.Buy(*p.plan)
			linked, checkout := t.Linked(), t.News()
			if !linked {
				t.Deliver(checkout[0])
				checkout = checkout[1:]
			}
			t.Cancel(order)
			t.Deliver(slices.Concat(t.News(), checkout)...)
		})
		if p.otherPlan != nil {
			p.everyOrder("the plan changes", func(t *rig.Trial) []event {
				t.ChangePlan(subscribed(t), *p.otherPlan)
				return standing(t)
			})
		}
	},
}

// alter changes a subscription and leaves it active.
func (p *play) alter(t *rig.Trial, order rig.Order) {
	if p.otherPlan != nil {
		t.ChangePlan(order, *p.otherPlan)
	} else {
		t.ScheduleCancel(order)
	}
}
