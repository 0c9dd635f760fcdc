package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var failedRenewal = &check{
	id:    "failed-renewal",
	holds: "access follows the policy through a failed renewal and a scheduled cancellation",
	fix:   "Derive access from the subscription's status as Stripe has it now. A failed invoice is not the end, and a scheduled cancellation (cancel_at, or cancel_at_period_end) leaves the paid period running.",
	run: func(p *play) {
		if p.lacksPlan() || p.lacks(p.Config.Observe.Access == nil, "add observe.access") {
			return
		}
		subscribed := func(t *rig.Trial, how pay) rig.Order {
			order := t.Buy(*p.plan, how)
			t.Introduce(t.News()...)
			t.Digest()
			return order
		}
		for classic, mode := range map[bool]string{true: "classic", false: "flexible"} {
			p.trial("a cancellation is scheduled in "+mode+" billing mode", func(t *rig.Trial) {
				t.ScheduleCancel(subscribed(t, pay{Classic: classic}))
			})
			p.trial("a scheduled cancellation falls due in "+mode+" billing mode", func(t *rig.Trial) {
				order := subscribed(t, pay{Classic: classic, PeriodsAgo: 1})
				t.ScheduleCancel(order)
				t.Deliver(t.News()...)
				t.Lapse(order)
			})
		}
		if p.lacks(p.Config.Policy.PastDue == "", "set policy.past_due to keep or revoke") {
			return
		}
		p.trial("a renewal fails, and Stripe gives up", func(t *rig.Trial) {
			order := subscribed(t, pay{PeriodsAgo: 1})
			t.Renew(order, false)
			t.Sync()
			t.GiveUp(order)
		})
		for name, then := range map[string]func(*rig.Trial, rig.Order){
			"a renewal fails":                func(*rig.Trial, rig.Order) {},
			"a renewal fails, then is paid":  (*rig.Trial).Recover,
			"a renewal fails, then all ends": (*rig.Trial).Cancel,
		} {
			failed := func(t *rig.Trial) rig.Order {
				order := subscribed(t, pay{PeriodsAgo: 1})
				t.Renew(order, false)
				return order
			}
			p.trial(name+", step by step", func(t *rig.Trial) {
				order := failed(t)
				t.Sync()
				then(t, order)
			})
			p.everyOrder(name, func(t *rig.Trial) []event {
				then(t, failed(t))
				return holdBack(t, subscriptionEvents, "invoice.paid", "invoice.payment_failed")
			})
		}
	},
}
