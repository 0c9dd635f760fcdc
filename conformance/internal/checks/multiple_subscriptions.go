package checks

import (
	"cmp"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var multipleSubscriptions = &check{
	id:    "multiple-subscriptions",
	holds: "access stays when an old or abandoned subscription ends",
	fix:   "Derive access from all of the customer's subscriptions, never from the one that the event is about.",
	run: func(p *play) {
		if p.lacksStanding() {
			return
		}
		old, next := *p.plan, *cmp.Or(p.otherPlan, p.plan)
		p.trial("the old subscription ends after the new one begins", func(t *rig.Trial) {
			first := t.Buy(old)
			t.Sync()
			t.Buy(next)
			t.Introduce(t.News()...)
			t.Digest()
			t.Cancel(first)
		})
		p.trial("a second subscription ends while the first runs", func(t *rig.Trial) {
			t.Buy(old)
			t.Sync()
			second := t.Buy(next)
			t.Introduce(t.News()...)
			t.Digest()
			t.Cancel(second)
		})
		p.trial("the old subscription's end is delivered after the new one begins", func(t *rig.Trial) {
			first := t.Buy(old)
			t.Sync()
			t.Cancel(first)
			end := holdBack(t, subscriptionEvents)
			t.Buy(next)
			t.Introduce(t.News()...)
			t.Digest()
			t.Deliver(end...)
		})
		p.trial("an abandoned attempt expires after the real subscription begins", func(t *rig.Trial) {
			abandoned := t.Buy(old, pay{Incomplete: true})
			t.Introduce(t.News()...)
			t.Buy(next)
			t.Introduce(t.News()...)
			t.Digest()
			t.Cancel(abandoned)
		})
	},
}
