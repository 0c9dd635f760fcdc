package checks

import (
	"fmt"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var bookkeepingFailure = &check{
	id:    "bookkeeping-failure",
	holds: "a failure after the grant brings no second effect",
	fix:   "Commit the grant and the record of it in one transaction, so that a retry finds both or neither.",
	run: func(p *play) {
		if p.lacksProxy() {
			return
		}
		for _, s := range p.doubling(false) {
			grant := slices.IndexFunc(s.calls, func(c rig.Call) bool { return c.Changes })
			for _, call := range s.calls[grant+1:] {
				if call.Database {
					// An app that swallows the error answers 200, and only a retry shows what it forgot.
					p.breakStatement(s, call, rig.Sending{Lost: true})
				}
			}
			p.trial(fmt.Sprintf("%v: the 2xx is lost", s), func(t *rig.Trial) {
				_, e := s.stage(t)
				t.Send(rig.Sending{Lost: true}, e)
			})
		}
	},
}
