package checks

import (
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var missedEvents = &check{
	id:    "missed-events",
	holds: "repair makes up for lost events, and neither a second repair nor late retries change anything",
	fix:   "Let repair run the webhook's own code under the same keys, and list subscriptions with status=all, since the default hides cancelled ones.",
	wave:  last,
	run: func(p *play) {
		if p.lacks(p.Config.Actions.Repair == nil, "add actions.repair, the command or request that catches up with Stripe") || p.purchase() == nil {
			return
		}
		// One trial at a time: each repair would heal the other's account too.
		p.trial("events are lost for good", func(t *rig.Trial) {
			buyer := t
			if p.works(p.plan) {
				order := t.Buy(*p.plan)
				t.Sync()
				t.Cancel(order)
				t.Note("%d events are never delivered", len(t.News()))
				buyer = t.Another()
			}
			buyer.Buy(*p.purchase())
			buyer.Note("%d events are never delivered", len(buyer.News()))
			t.Repair()
			t.Settle()
			buyer.Settle()
			t.Repair()
		}).wait()

		for _, s := range p.scenarios(p.adds, p.firstPurchase()) {
			p.trial("the endpoint is back, and retries follow the repair", func(t *rig.Trial) {
				_, e := s.stage(t)
				t.Repair()
				t.Settles()
				t.Send(rig.Sending{Note: "a late retry"}, e)
			}).wait()
			p.trial("the endpoint is back, and retries race the repair", func(t *rig.Trial) {
				_, e := s.stage(t)
				grant := max(slices.IndexFunc(s.calls, func(c rig.Call) bool { return c.Changes }), 0)
				if calls := reads(s.calls[:grant]); len(calls) > 0 {
					t.Race(calls[0].After, func() { t.Deliver(e) }, t.Repair)
				} else {
					t.Repair()
				}
				t.Sync()
				t.Send(rig.Sending{Note: "a late retry"}, e)
			}).wait()
		}
	},
}
