package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var foreignEvents = &check{
	id:    "foreign-events",
	holds: "events that are not the app's get a 2xx and change nothing",
	fix:   "Answer 200 to types that you do not handle and to sales that are not yours, or Stripe retries for days and disables the endpoint. Check livemode and account before anything else.",
	run: func(p *play) {
		item := p.purchase()
		if item == nil {
			return
		}
		accepted := func(happen story) story {
			return func(t *rig.Trial) {
				happen(t)
				t.Send(rig.Sending{MustAccept: true}, t.News()...)
			}
		}
		p.trial("another product's sale", accepted(func(t *rig.Trial) { t.SellToStranger(false) }))
		p.trial("another product's subscription", accepted(func(t *rig.Trial) { t.SellToStranger(true) }))
		p.trial("every type of event that a purchase makes", accepted(func(t *rig.Trial) { t.Buy(*item) }))
		if p.Sends(rig.UnrelatedType) {
			p.trial("an event that is not about billing", func(t *rig.Trial) {
				t.SellToStranger(false)
				for _, e := range holdBack(t, sessionEvents) {
					t.SendUnrelated(e)
				}
			})
		}
		if p.Config.Actions.Account.Uses("customer") { // else the address may be all that the app has to go by
			p.trial("another product's sale to the same e-mail address", accepted((*rig.Trial).SellToNamesake))
		}
		if p.Config.Stripe.Connect {
			for _, item := range p.sells() {
				p.trial(item.Price+" in the other mode", accepted(func(t *rig.Trial) { t.BuyElsewhere(*item, true) }))
				p.trial(item.Price+" on a connected account", accepted(func(t *rig.Trial) { t.BuyElsewhere(*item, false) }))
			}
		}
	},
}
