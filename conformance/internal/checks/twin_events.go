package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var twinEvents = &check{
	id:    "twin-events",
	holds: "two events for one change have one effect",
	fix:   "Key the grant on what was bought (the Checkout Session's or the invoice's id), not on the event's id.",
	run: func(p *play) {
		const twin = "a twin with another id"
		for _, s := range p.doubling(true) {
			p.trial(fmt.Sprintf("%v, then its twin", s), func(t *rig.Trial) {
				_, e := s.stage(t)
				t.Deliver(e)
				t.Sync()
				p.useSome(t, s.item)
				t.Send(rig.Sending{Note: twin}, t.Twin(e))
			})
			if p.adds(s) {
				p.overlap(s, twin, (*rig.Trial).Twin)
			}
		}
	},
}
