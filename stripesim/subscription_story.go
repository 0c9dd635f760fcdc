package stripesim

import "maps"

const subscriptionUpdated = "customer.subscription.updated"

// Subscribe starts a subscription at Stripe, as the Dashboard would: there is no session.
func (s *Sim) Subscribe(customerID, priceID string, metadata map[string]string, o PayOptions) (p Purchase, err error) {
	err = with(s, customerID, func(c *customer) error {
		plan, err := s.recurringPrice(priceID)
		if err != nil {
			return err
		}
		method := s.newMethod(&c.base, o.methodType(), c.email)
		s.attach(method, &c.base)
		sub := s.subscribe(&c.base, order{items: []*lineItem{{price: plan, quantity: 1}}, metadata: maps.Clone(metadata), PayOptions: o}, method, o.outcome())
		p = sub.latest.purchase()
		return nil
	})
	return p, err
}

// Renew moves a subscription to its next period and returns that period's invoice. If it is not
// paid, the subscription is past due. If a cancellation is scheduled, it ends, with no invoice.
func (s *Sim) Renew(subID string, paid bool) (invoiceID string, err error) {
	err = s.withRunning(subID, func(sub *subscription) error {
		if sub.endsWithPeriod() {
			sub.endedAt = sub.cancelAt
			s.end(sub)
			return nil
		}
		s.update(sub, subscriptionUpdated, func() {
			over := sub.period
			s.enterPeriod(sub, sub.cycle+1)
			s.bill(sub, "subscription_cycle").period = over
		})
		invoiceID = sub.latest.id
		s.issue(sub, choose(paid, succeeded, declined))
		return nil
	})
	return invoiceID, err
}

// MarkUnpaid has Stripe give up on a subscription that is past due, as one of its retry settings does.
func (s *Sim) MarkUnpaid(subID string) error {
	return with(s, subID, func(sub *subscription) error {
		if sub.status != "past_due" {
			return invalid("", "The subscription %s is %s, not past due.", sub.id, sub.status)
		}
		s.setStatus(sub, "unpaid")
		return nil
	})
}

// Recover pays a subscription's latest invoice, which must be open.
func (s *Sim) Recover(subID string) error {
	return with(s, subID, func(sub *subscription) error {
		if sub.latest.status != "open" {
			return invalid("", "The latest invoice of %s is %s, not open.", sub.id, sub.latest.status)
		}
		switch cs := sub.session; {
		case cs != nil && cs.status == "open":
			return s.pay(cs, PayOptions{})
		case cs != nil && cs.awaitsPayment():
			s.settle(cs, true)
		default:
			s.collect(sub.latest, s.methodOnFile(sub), succeeded)
		}
		return nil
	})
}

// ChangePlan switches a subscription to another price, without proration. As at Stripe, a price
// with another interval starts a new period, which is invoiced and paid at once.
func (s *Sim) ChangePlan(subID, priceID string) error {
	return s.withRunning(subID, func(sub *subscription) error {
		plan, err := s.recurringPrice(priceID)
		if err != nil {
			return err
		}
		next, item := *sub, *sub.items[0]
		item.price = plan
		next.items = append([]*subscriptionItem{&item}, sub.items[1:]...)
		s.amend(sub, next, amendment{proration: "none"}, succeeded)
		return nil
	})
}

// ScheduleCancel cancels at the end of the period, as the portal does: in flexible billing mode
// it sets cancel_at alone, in classic mode also cancel_at_period_end.
func (s *Sim) ScheduleCancel(subID string) error {
	return s.withRunning(subID, func(sub *subscription) error {
		s.update(sub, subscriptionUpdated, func() {
			sub.cancelAt, sub.atPeriodEnd, sub.canceledAt = sub.period.to, sub.classic, s.clock(sub.timeline)
		})
		return nil
	})
}

// Cancel ends a subscription now. One that was never paid becomes incomplete_expired.
func (s *Sim) Cancel(subID string) error {
	return with(s, subID, func(sub *subscription) error {
		if sub.ended() {
			return invalid("", "The subscription %s has already ended.", sub.id)
		}
		s.end(sub)
		return nil
	})
}

func (s *Sim) withRunning(id string, f func(*subscription) error) error {
	return with(s, id, func(sub *subscription) error {
		if sub.ended() || sub.status == "incomplete" {
			return invalid("", "The subscription %s is %s.", sub.id, sub.status)
		}
		return f(sub)
	})
}

func (s *Sim) recurringPrice(id string) (*price, error) {
	p, err := need[*price](s, id)
	if err != nil {
		return nil, err
	}
	if !p.recurring() {
		return nil, invalid("price", "The price %s is not recurring.", id)
	}
	return snapshot(p), nil
}
