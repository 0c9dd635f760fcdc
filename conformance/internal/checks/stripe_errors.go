package checks

import (
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var stripeErrors = &check{
	id:    "stripe-errors",
	holds: "the state converges whichever Stripe call fails, and no partial list is stored",
	fix:   "Let a failed Stripe call fail the whole delivery, so that it is retried. Read a list to its last page before you write any of it.",
	run: func(p *play) {
		scenarios := p.losable()
		isStripe := func(c rig.Call) bool { return c.Stripe }
		if p.lacks(!slices.ContainsFunc(scenarios, func(s *scenario) bool { return slices.ContainsFunc(s.calls, isStripe) }),
			"the app never calls Stripe while it handles an event") {
			return
		}
		for _, s := range scenarios {
			for _, call := range s.calls {
				if call.Stripe {
					p.inject(s, "a 429", rig.RateLimit, call.Before)
					p.inject(s, "a 500", rig.ServerError, call.Before)
					p.inject(s, "a hang", rig.Hang, call.Before)
				}
			}
		}
		if p.Config.Observe.Entitlements == nil || !p.works(p.plan) {
			return
		}
		p.trial("the second page keeps failing", func(t *rig.Trial) {
			p.entitled(101)(t)
			t.Introduce(t.News()...)
			if !t.Settles() {
				t.Skip("the app does not store 101 entitlements even with no fault; see %s", entitlementPaging.id)
			}
			before := t.Want()
			t.Entitle(102)
			t.WithoutLaterPages(func() {
				t.Deliver(t.News()...)
				t.Linger(func() { t.Expect(before, t.Want()) })
			})
		}, optional)
	},
}
