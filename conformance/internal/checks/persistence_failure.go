package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var persistenceFailure = &check{
	id:    "persistence-failure",
	holds: "whichever database round trip fails, Stripe's retries lead to one effect",
	fix:   "Answer 2xx only once the work, or the event itself, is committed. Let database errors become a 5xx, and commit the mark that says \"handled\" together with the grant.",
	run: func(p *play) {
		if p.lacksProxy() {
			return
		}
		for _, s := range p.losable() {
			for _, call := range s.calls {
				if call.Database {
					p.breakStatement(s, call, rig.Sending{})
				}
				if call.Commits {
					p.inject(s, "the reply is lost", rig.Cut, call.After)
				}
			}
		}
	},
}

func (p *play) breakStatement(s *scenario, call rig.Call, how rig.Sending) {
	p.injectSending(s, "an error", rig.Raise, call.Before, how)
	p.injectSending(s, "a cut connection", rig.Cut, call.Before, how)
}
