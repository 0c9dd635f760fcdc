package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var staleWorker = &check{
	id:    "stale-worker",
	holds: "a process that wakes after another took over repeats and overwrites nothing",
	fix:   "A lease needs a fence: give each claim a new token, and let the transaction that writes go through only while that token is still on the row.",
	wave:  violent,
	run: func(p *play) {
		if why := p.CannotFreeze(); p.lacks(why != "", "%s", why) || p.lacksProxy() {
			return
		}
		doubling, overtakable := p.scenarios(p.adds, p.buying, p.subscribing), p.overtakable()
		p.lacks(len(doubling)+len(overtakable) == 0, "no observer would show the sleeper's write; add observe.credits or observe.access")
		for _, s := range doubling {
			p.freeze(s, "its retry", func(*rig.Trial, rig.Order) func() { return func() {} })
		}
		for _, s := range overtakable {
			p.freeze(s, "the cancellation", cancellation, p.inTurn(s, "the cancellation", staleEvent, cancellation))
		}
	},
}

func (p *play) freeze(s *scenario, what string, next sequel, options ...func(*trial)) {
	for _, call := range reads(s.calls) {
		p.trial(fmt.Sprintf("%v, frozen %v while %s is handled", s, call.After, what), func(t *rig.Trial) {
			t.WillFreeze()
			order, e := s.stage(t)
			t.Freeze(call, func() { t.Deliver(e) }, next(t, order))
		}, options...)
	}
}
