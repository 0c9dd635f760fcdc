package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var oneTimePayment = &check{
	id:    "one-time-payment",
	holds: "a payment with no subscription is granted without error, and saving a card grants nothing",
	fix:   "Branch on the session's mode: in payment mode `subscription` is null, and setup mode says no_payment_required although nothing was bought.",
	run: func(p *play) {
		// If subscriptions work and packs do not, baseline's failure is this check's too.
		if ours := p.broken[p.pack] && p.works(p.plan); !ours && p.lacksPack() {
			return
		}
		p.trial("a pack, with no subscription", func(t *rig.Trial) {
			t.Buy(*p.pack)
			t.Send(rig.Sending{MustAccept: true}, holdBack(t, sessionEvents)...)
		})
		p.trial("a setup-mode session", func(t *rig.Trial) { t.SaveCard(*p.pack) })
	},
}
