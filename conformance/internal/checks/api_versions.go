package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var apiVersions = &check{
	id:    "api-versions",
	holds: "events of each listed API version lead to the same state",
	fix:   "Verify the signature without the SDK's version check, take only ids from the payload, and read the rest from Stripe in the version that your code expects.",
	run: func(p *play) {
		if p.lacks(p.Config.Stripe.AlsoVersions == nil, "list under stripe.also_versions the other event versions that the app must take") {
			return
		}
		inEach := func(owner *check, name string, s story) {
			control := p.control(owner, name, s)
			for _, version := range p.Config.Stripe.AlsoVersions {
				p.trial(name+" in "+version, func(t *rig.Trial) {
					t.Version = version
					t.Note("events are in API version %s", version)
					s(t)
				}, control)
			}
		}
		for _, item := range p.sells() {
			inEach(baseline, "buying "+item.Price, lifeCycle(item))
		}
		if p.works(p.plan) {
			inEach(subscriptionCredits, "a renewal", func(t *rig.Trial) {
				order := t.Buy(*p.plan, pay{PeriodsAgo: 1})
				t.Introduce(t.News()...)
				t.Digest()
				t.Renew(order, true)
			})
		}
		if p.works(p.pack) && p.Config.Policy.Refunds != "" {
			inEach(refunds, "a refund", func(t *rig.Trial) { t.Refund(p.bought(t), 100) })
		}
	},
}
