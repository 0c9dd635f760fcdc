package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var successPageRace = &check{
	id:    "success-page-race",
	holds: "the success page and the webhook together have one effect",
	fix:   "Let the page and the webhook call one function, which records the session's id under a unique constraint in the transaction that grants.",
	run: func(p *play) {
		if p.lacks(p.Config.Actions.SuccessPage == nil, "add actions.success_page, the request that Checkout redirects the buyer to") {
			return
		}
		for _, s := range p.doubling(true) {
			p.trial(s.name+": the page, a reload, then the webhook", func(t *rig.Trial) {
				t.Buy(*s.item)
				t.VisitSuccessPage()
				t.VisitSuccessPage()
			})
			p.trial(s.name+": the webhook, then the page and a reload", func(t *rig.Trial) {
				t.Buy(*s.item)
				t.Sync()
				p.useSome(t, s.item)
				t.VisitSuccessPage()
				t.VisitSuccessPage()
			})
			if p.adds(s) && !p.lacksProxy() {
				p.racePage(s)
			}
		}
		p.afterwards = func() { p.lacks(p.PageError() != nil, "the success page never worked: %v", p.PageError()) }
	},
}

func (p *play) racePage(s *scenario) {
	for _, call := range reads(s.calls) {
		p.trial(fmt.Sprintf("%v, overtaken by the page %v", s, call.After), func(t *rig.Trial) {
			_, e := s.stage(t)
			t.Race(call.After, func() { t.Deliver(e) }, t.VisitSuccessPage)
		})
	}
	page := p.record(false, func(t *rig.Trial) func() {
		s.stage(t)
		return t.VisitSuccessPage
	})
	if len(page) == 0 {
		p.leaves("the page of a %s made no call to be held at", s.name)
	}
	for _, call := range reads(page) {
		p.trial(fmt.Sprintf("the page, overtaken by %v %v", s, call.After), func(t *rig.Trial) {
			_, e := s.stage(t)
			t.Race(call.After, t.VisitSuccessPage, func() { t.Deliver(e) })
		})
		if s.item != p.purchase() {
			continue
		}
		p.trial(fmt.Sprintf("the page of a %s, overtaken by a reload %v", s.name, call.After), func(t *rig.Trial) {
			_, e := s.stage(t)
			t.Race(call.After, t.VisitSuccessPage, t.VisitSuccessPage)
			t.Deliver(e)
		})
	}
}
