package checks

import (
	"fmt"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var crashRecovery = &check{
	id:    "crash-recovery",
	holds: "killed before or after any commit, the app ends with one effect",
	fix:   "Keep no acknowledged work only in memory, commit the grant and its record together, and let a claim by a dead process expire.",
	wave:  violent,
	run: func(p *play) {
		if p.lacksKill() || p.lacksProxy() {
			return
		}
		scenarios := p.losable()
		if !slices.ContainsFunc(scenarios, p.adds) {
			p.leaves("a second grant would not show, since no observer adds up")
		}
		for _, s := range scenarios {
			for _, call := range s.calls {
				if call.Commits {
					p.inject(s, "killed", rig.Kill, call.Before)
					p.inject(s, "killed", rig.Kill, call.After)
				}
			}
			p.trial(fmt.Sprintf("%v: killed just after its answer", s), func(t *rig.Trial) {
				_, e := s.stage(t)
				t.KillAfter(func() { t.Deliver(e) })
			})
		}
	},
}

func (p *play) lacksKill() bool {
	return p.lacks(!p.Managed(), "the suite cannot kill an app that it did not start; use app.start in place of app.url")
}
