package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var signature = &check{
	id:    "signature",
	holds: "forged events get no 2xx and have no effect, and the genuine one still works",
	fix:   "Verify the raw body with the SDK, at its default tolerance, before reading or recording anything from it; answer 400 when that fails.",
	run: func(p *play) {
		for _, s := range p.scenarios(func(s *scenario) bool { return s.shows }, p.firstPurchase()) {
			// An app that polls Stripe has the effect whatever we send.
			untold := p.premise("the app learns of a purchase without its event, so a forgery's effect cannot be told apart",
				"the event is not delivered", forged(s, nil))
			for _, f := range rig.Forgeries {
				p.trial(s.eventType+" with "+f.Note, forged(s, &f), untold)
			}
		}
	},
}

func forged(s *scenario, how *rig.Sending) story {
	return func(t *rig.Trial) {
		_, e := s.stage(t)
		t.Digest()
		before := t.State()
		if how != nil {
			t.Forge(*how, e)
		}
		t.Linger(func() { t.ExpectStill(before) })
		t.Deliver(e)
	}
}
