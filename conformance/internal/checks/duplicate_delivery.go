package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var duplicateDelivery = &check{
	id:    "duplicate-delivery",
	holds: "an event delivered again, later or at the same moment, has one effect",
	fix:   "Insert the purchase's id under a unique constraint, in the transaction that grants, and grant only if the insert took. Looking first and writing later leaves a gap.",
	run: func(p *play) {
		for _, s := range p.doubling(true) {
			p.trial(fmt.Sprintf("%v, again later", s), func(t *rig.Trial) {
				_, e := s.stage(t)
				t.Deliver(e)
				t.Sync()
				p.useSome(t, s.item)
				t.Send(rig.Sending{Note: "the same event", MustAccept: true}, e)
			})
			if !p.adds(s) {
				continue
			}
			p.trial(fmt.Sprintf("%v, resent by hand while a retry is due", s), func(t *rig.Trial) {
				_, e := s.stage(t)
				t.Send(rig.Sending{Lost: true}, e)
				t.Send(rig.Sending{Note: "resent by hand", Once: true}, e)
			})
			p.overlap(s, "the same event", func(_ *rig.Trial, e event) event { return e })
		}
	},
}

// overlap holds a scenario's delivery at each step while a second event is delivered.
func (p *play) overlap(s *scenario, what string, second func(*rig.Trial, event) event) {
	if p.lacksProxy() {
		return
	}
	for _, call := range reads(s.calls) {
		p.trial(fmt.Sprintf("%v, overtaken by %s %v", s, what, call.After), func(t *rig.Trial) {
			_, e := s.stage(t)
			other := second(t, e)
			t.Race(call.After, func() { t.Deliver(e) }, func() { t.Send(rig.Sending{Note: what}, other) })
		})
	}
}
