package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var envelope = &check{
	id:    "envelope",
	holds: "large events, non-ASCII text and a second signature are processed normally",
	fix:   "Take bodies of at least 1 MB, verify the bytes as they came, and accept any one of the header's v1 signatures.",
	run: func(p *play) {
		item := p.purchase()
		if item == nil {
			return
		}
		for _, how := range rig.Oddities {
			p.trial(how.Note, func(t *rig.Trial) {
				t.Buy(*item)
				t.Send(how, t.News()...)
			})
		}
	},
}
