package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var unlinkedCustomer = &check{
	id:    "unlinked-customer",
	holds: "events that come before the session that names the user are not lost",
	fix:   "When the session links the customer, read its subscriptions and paid invoices from Stripe; or refuse the early events with a 5xx until the link is there. Keep the link when the customer is deleted.",
	run: func(p *play) {
		if p.lacksPlan() || p.lacks(p.Visitor() == nil, "add actions.visitor, which makes a user with no Stripe customer") {
			return
		}
		p.trial("the session is delivered last", func(t *rig.Trial) {
			t.SignUpAsVisitor()
			order := t.Buy(*p.plan)
			session := holdBack(t, sessionEvents)
			t.Digest()
			t.Deliver(session...)
			t.Settle()
			t.Cancel(order)
		})
		if p.Config.Observe.Access != nil && p.Sends("customer.deleted") {
			p.trial("the customer's deletion is delivered before its subscription's end", func(t *rig.Trial) {
				t.Buy(*p.plan)
				t.Sync()
				t.DeleteCustomer()
				t.Deliver(holdBack(t, subscriptionEvents, entitlementEvents)...)
			})
		}
	},
}
