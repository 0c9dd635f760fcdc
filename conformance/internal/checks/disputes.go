package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var disputes = &check{
	id:    "disputes",
	holds: "disputes leave the policy's balance in every order",
	fix:   "On any dispute event, read the dispute's status from Stripe and apply the difference from what the purchase has granted so far. A dispute names its charge and PaymentIntent, not the customer.",
	run: func(p *play) {
		if p.lacksPack() || p.lacks(p.Config.Policy.Disputes == "", "set policy.disputes to withdraw or on_loss") {
			return
		}
		p.trial("a dispute is opened", func(t *rig.Trial) { t.Dispute(p.bought(t)) })
		for won, outcome := range map[bool]string{true: "won", false: "lost"} {
			p.trial("opened, then "+outcome+", step by step", func(t *rig.Trial) {
				order := p.bought(t)
				end := t.Dispute(order)
				t.Sync()
				end(won)
				if won && p.Config.Policy.Refunds != "" {
					t.Sync()
					t.Refund(order, 33)
					t.Sync()
					t.Refund(order, 100)
				}
			})
			p.everyOrder("opened, then "+outcome, func(t *rig.Trial) []event {
				t.Dispute(p.bought(t))(won)
				return holdBack(t, "charge.dispute.")
			})
		}
		if p.Config.Policy.Refunds != "" {
			p.everyOrder("won, then refunded", func(t *rig.Trial) []event {
				order := p.bought(t)
				t.Dispute(order)(true)
				t.Refund(order, 100)
				return holdBack(t, "charge.dispute.created", "charge.dispute.closed", "charge.refunded")
			})
		}
	},
}
