package checks

import (
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var delayedPayment = &check{
	id:    "delayed-payment",
	holds: "nothing is granted until Stripe has the money, and then once",
	fix:   "Grant when payment_status is not \"unpaid\", from both checkout.session.completed and .async_payment_succeeded, and record nothing for a session that is still unpaid.",
	run: func(p *play) {
		if p.lacksPack() {
			return
		}
		const succeeded = "checkout.session.async_payment_succeeded"
		unpaid := func(t *rig.Trial) rig.Order {
			order := t.Buy(*p.pack, pay{Delayed: true})
			t.Deliver(t.News()...)
			t.Linger(func() { t.Expect(t.Want()) })
			return order
		}
		p.trial("a free order", func(t *rig.Trial) { t.Buy(*p.pack, pay{Free: true}) })
		for paid, outcome := range map[bool]string{true: "succeeds", false: "fails"} {

			if paid && p.lacks(!p.Sends(succeeded) && !p.Sends("payment_intent.succeeded"), "stripe.events lacks %s, which an app needs if it takes bank debits", succeeded) {
				continue
			}
			p.trial("unpaid, and later it "+outcome, func(t *rig.Trial) { t.Clear(unpaid(t), paid) })
			p.everyOrder("it "+outcome+" before any event is delivered", func(t *rig.Trial) []event {
				t.Clear(t.Buy(*p.pack, pay{Delayed: true}), paid)
				return holdBack(t, sessionEvents)
			})
		}
		if p.Config.Actions.SuccessPage != nil {
			p.trial("the success page of an unpaid order", func(t *rig.Trial) {
				order := t.Buy(*p.pack, pay{Delayed: true})
				t.VisitSuccessPage()
				t.Linger(func() { t.Expect(t.Want()) })
				t.Deliver(t.News()...)
				t.Digest()
				t.Clear(order, p.Sends(succeeded))
			})
		}
	},
}
