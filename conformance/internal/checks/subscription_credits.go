package checks

import (
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var subscriptionCredits = &check{
	id:    "subscription-credits",
	holds: "each paid period gives one allowance",
	fix:   "Grant a period's allowance on invoice.paid alone, keyed by the invoice's id; the session and invoice.payment_succeeded tell of the same money. Under `reset`, ignore an invoice older than the last one applied.",
	run: func(p *play) {
		// A checkout that grants twice fails baseline, and that failure is this check's too.
		if !p.overgranted && p.lacksPlan() ||
			p.lacks(p.plan.Credits == 0 || p.Config.Observe.Credits == nil, "add observe.credits, and credits to a plan in the catalog") {
			return
		}
		plan := *p.plan
		p.everyOrder("one checkout's session and invoice events", func(t *rig.Trial) []event {
			t.Buy(plan)
			if !t.Linked() {
				return holdBack(t, "invoice.paid", "invoice.payment_succeeded")
			}
			return holdBack(t, sessionEvents, "invoice.paid", "invoice.payment_succeeded")
		})
		if p.lacks(p.Config.Policy.Renewal == "", "set policy.renewal to add or reset") ||
			p.lacks(p.resets(p.plan) && p.Config.Actions.Spend == nil, "add actions.spend; without it a second reset would not show") {
			return
		}
		// Periods that are over are not judged: an app may let their credits expire.
		past := func(t *rig.Trial, events []event) {
			t.Introduce(events...)
			t.Digest()
		}
		p.trial("two renewals", func(t *rig.Trial) {
			order := t.Buy(plan, pay{PeriodsAgo: 2})
			for range 2 {
				past(t, t.News())
				p.useSome(t, p.plan)
				t.Renew(order, true)
			}
		})
		p.trial("a renewal's invoice is delivered after the next one", func(t *rig.Trial) {
			order := t.Buy(plan, pay{PeriodsAgo: 2})
			past(t, t.News())
			t.Renew(order, true)
			late := holdBack(t, invoiceEvents)
			t.Renew(order, true)
			past(t, t.News())
			p.useSome(t, p.plan)
			t.Deliver(late...)
		})
		if slices.Contains(p.sells(), p.pack) {
			p.trial("a pack outlives a renewal", func(t *rig.Trial) {
				order := t.Buy(plan, pay{PeriodsAgo: 1})
				past(t, t.News())
				t.Buy(*p.pack)
				past(t, t.News())
				t.Renew(order, true)
			})
		}
		if p.otherPlan != nil {
			p.trial("a change of plan within a period", func(t *rig.Trial) {
				t.JudgeUpgrades()
				order := t.Buy(plan)
				t.Sync()
				t.ChangePlan(order, *p.otherPlan)
			})
		}
	},
}
