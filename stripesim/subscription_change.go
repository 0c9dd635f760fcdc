package stripesim

import "slices"

// An amendment says how a change of a subscription is billed.
type amendment struct {
	proration string      // Stripe's proration_behavior
	restart   bool        // a new period starts now
	trialEnd  int64       // a trial runs until then
	extras    []*lineItem // for the next invoice
}

// amend replaces a subscription with next, and invoices the change if Stripe would.
func (s *Sim) amend(sub *subscription, next subscription, how amendment, result outcome) {
	old := *sub
	// A story may have renewed ahead of the clock, and periods never run backwards.
	now := max(s.now(), old.period.from)
	how.restart = how.restart || old.cycle >= 0 && next.plan().cadence != old.plan().cadence
	s.update(sub, subscriptionUpdated, func() {
		*sub = next
		for _, item := range old.items {
			delete(s.objects, item.id)
		}
		s.storeItems(sub)
		for _, item := range how.extras {
			s.addExtra(sub, item)
		}
		prorated := how.proration != "none" && old.cycle >= 0 && s.prorate(&old, sub, now, how.restart || how.trialEnd != 0)
		switch {
		case how.trialEnd != 0:
			sub.anchor, sub.trial = how.trialEnd, span{choose(old.cycle < 0, old.trial.from, now), how.trialEnd}
			s.enterPeriod(sub, -1)
			s.bill(sub, "subscription_update")
		case how.restart:
			if sub.anchor = now; old.cycle < 0 {
				sub.trial.to = now
			}
			s.enterPeriod(sub, 0)
			s.bill(sub, "subscription_update")
		case prorated && how.proration == "always_invoice":
			s.billPending(sub, "subscription_update")
		}
	})
	if sub.latest != old.latest {
		s.issue(sub, result)
	}
	s.entitle(s.customerOf(&sub.base))
}

// prorate credits the unused time of each item that went or changed, and charges the remaining
// time of each that came, as pending invoice items. If the period is cut short, all is credited.
func (s *Sim) prorate(old, next *subscription, now int64, cutShort bool) (added bool) {
	left := float64(max(0, old.period.to-now)) / float64(old.period.to-old.period.from)
	add := func(items, unless []*subscriptionItem, sign float64, words string) {
		for _, item := range items {
			if slices.ContainsFunc(unless, func(other *subscriptionItem) bool {
				return other.price.id == item.price.id && other.quantity == item.quantity
			}) {
				continue
			}
			b := item.billable()
			b.amount, b.description = int64(sign*left*float64(b.amount)), words+b.description
			b.period, b.proration = span{min(now, old.period.to), old.period.to}, true
			s.emit(s.newInvoiceItem(&old.base, b, nil), nil, "invoiceitem.created")
			added = true
		}
	}
	add(old.items, choose(cutShort, nil, next.items), -1, "Unused time on ")
	if !cutShort {
		add(next.items, old.items, 1, "Remaining time on ")
	}
	return added
}
