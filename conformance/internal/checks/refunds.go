package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var refunds = &check{
	id:    "refunds",
	holds: "refunds leave the policy's balance in every order",
	fix:   "amount_refunded is a running total. Read the charge from Stripe, work out the share that is kept, and apply the difference from what the purchase has granted so far, also when the refund comes first.",
	run: func(p *play) {
		if p.lacksPack() || p.lacks(p.Config.Policy.Refunds == "", "set policy.refunds to proportional or full_only") {
			return
		}
		p.trial("two partial refunds and the rest, step by step", func(t *rig.Trial) {
			order := p.bought(t)
			for _, percent := range []int64{33, 25, 100} {
				t.Refund(order, percent)
				t.Sync()
			}
		})
		for name, second := range map[string]int64{"two partial refunds": 25, "a partial refund and the rest": 100} {
			p.everyOrder(name, func(t *rig.Trial) []event {
				order := p.bought(t)
				t.Refund(order, 33)
				t.Refund(order, second)
				return holdBack(t, "charge.refunded", "refund.created")
			})
		}
		for name, percent := range map[string]int64{"a partial": 33, "a full": 100} {
			p.trial(name+" refund is delivered before its purchase", func(t *rig.Trial) {
				order := t.Buy(*p.pack)
				purchase := t.News()
				t.Refund(order, percent)
				t.Deliver(t.News()...)
				t.Digest()
				t.Introduce(purchase...)
			})
		}
	},
}

// bought is a pack that has been paid for and granted.
func (p *play) bought(t *rig.Trial) rig.Order {
	order := t.Buy(*p.pack)
	t.Sync()
	return order
}
