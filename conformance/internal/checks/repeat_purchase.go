package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var repeatPurchase = &check{
	id:    "repeat-purchase",
	holds: "two identical purchases have two effects",
	fix:   "Key the grant on the Checkout Session's or the invoice's id, not on the customer, the price or the day.",
	run: func(p *play) {
		item := p.purchase()
		adds := item != nil && item.Credits > 0 && p.Config.Observe.Credits != nil && (item == p.pack || p.Config.Policy.Renewal == "add")
		if p.lacks(!adds, "a second purchase would not show; add observe.credits, with a pack that has credits or a plan under `renewal: add`") {
			return
		}
		p.trial("one purchase after another", lifeCycle(item, item))
		if item == p.pack {
			p.trial("two purchases before either is delivered", func(t *rig.Trial) {
				t.Buy(*item)
				t.Buy(*item)
			})
		}
	},
}
