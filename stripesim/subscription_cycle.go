package stripesim

import (
	"cmp"
	"slices"
)

// An order is what a new subscription is made of.
type order struct {
	PayOptions
	items       []*lineItem // one-time prices go on the first invoice
	metadata    map[string]string
	description string
	trial       int64 // in seconds
	cancelAt    int64
	atPeriodEnd bool
	sent        bool
	session     *session
}

// subscribe starts a subscription and tries to collect its first invoice. method may be nil if
// nothing is due or tried.
func (s *Sim) subscribe(buyer *base, o order, method *paymentMethod, result outcome) *subscription {
	sub := &subscription{
		base: s.child(buyer, subscriptionKind, o.metadata), description: o.description, method: idOf(method),
		classic: o.Classic || version(s.config.APIVersion) < basil, sent: o.sent, session: o.session, atPeriodEnd: o.atPeriodEnd, cancelAt: o.cancelAt,
	}
	for _, item := range o.items {
		if item.price.recurring() {
			sub.items = append(sub.items, &subscriptionItem{
				base: s.child(&sub.base, subscriptionItemKind, item.metadata), subscription: sub.id, price: item.price, quantity: item.quantity,
			})
		} else {
			s.addExtra(sub, item)
		}
	}
	start, every := min(sub.created, s.now()), sub.plan().cadence
	switch {
	case o.trial == 0:
		sub.anchor = every.after(start, -o.PeriodsAgo)
	case o.PeriodsAgo == 0:
		sub.anchor = start + o.trial
	default:
		sub.anchor = every.after(start, 1-o.PeriodsAgo)
	}
	if sub.started = sub.anchor - o.trial; o.trial != 0 {
		sub.trial = span{sub.started, sub.anchor}
	}
	s.enterPeriod(sub, choose(o.trial != 0, -1, 0))

	first := s.bill(sub, "subscription_create")
	first.period = span{sub.started, sub.started}
	if o.Free {
		first.discount = first.subtotal()
	}
	if first.total() > 0 && !o.sent && o.trial == 0 && (o.BornIncomplete || result != succeeded) {
		sub.status = "incomplete"
	}
	s.create(sub, "customer.subscription.created")
	s.issue(sub, result)
	return sub
}

// addExtra puts a one-time price on a subscription's next invoice.
func (s *Sim) addExtra(sub *subscription, item *lineItem) {
	b := item.billable(s.clock(sub.timeline))
	b.subscription = sub.id
	s.newInvoiceItem(&sub.base, b, item.metadata)
}

// enterPeriod moves a subscription and its items to a period counted from the anchor.
func (s *Sim) enterPeriod(sub *subscription, cycle int) {
	sub.cycle, sub.period = cycle, sub.trial
	if cycle < 0 {
		sub.status = "trialing"
	} else {
		sub.period = sub.periodOf(cycle)
		sub.status = choose(sub.inArrears(), sub.status, "active")
	}
	if sub.atPeriodEnd {
		sub.cancelAt = sub.period.to
	}
	s.storeItems(sub)
}

func (s *Sim) storeItems(sub *subscription) {
	sub.items = slices.Clone(sub.items)
	for i, old := range sub.items {
		item := *old
		item.period = sub.period
		sub.items[i], s.objects[item.id] = &item, &item
	}
}

// billPending drafts a subscription's latest invoice from the pending items alone.
func (s *Sim) billPending(sub *subscription, reason string) *invoice {
	in := s.draft(&sub.base, reason, sub.plan().currency)
	in.sub, in.subMetadata, in.sent, sub.latest = sub, sub.metadata, sub.sent, in
	s.addPending(in)
	return in
}

// bill drafts the invoice for the current period.
func (s *Sim) bill(sub *subscription, reason string) *invoice {
	in := s.billPending(sub, reason)
	trial := sub.cycle < 0
	for _, item := range sub.items {
		b := item.billable()
		if trial {
			b.amount, b.description = 0, "Trial period for "+item.price.product.name
		}
		s.addLine(in, b)
	}
	if !trial {
		in.buys = sub.plan().id
	}
	return in
}

// issue takes a subscription's latest invoice from draft to its first payment attempt.
func (s *Sim) issue(sub *subscription, result outcome) {
	in := sub.latest
	s.create(in, "invoice.created")
	if sub.pause != "keep_as_draft" {
		s.finalize(in, nil)
	}
	switch {
	case in.status != "open":
	case sub.pause == "void":
		s.void(in)
	case sub.pause == "mark_uncollectible":
		s.writeOff(in)
	case result != untried:
		s.collect(in, s.methodOnFile(sub), result)
	}
	s.entitle(s.customerOf(&sub.base))
}

// defaultMethod is what Stripe would charge a buyer through; nil if there is none. sub may be nil.
func (s *Sim) defaultMethod(buyer *base, sub *subscription) *paymentMethod {
	id := s.customerOf(buyer).paymentMethod
	if sub != nil {
		id = cmp.Or(sub.method, id)
	}
	m, _ := s.objects[id].(*paymentMethod)
	return m
}

// methodOnFile is the default method, or else a card that the buyer enters for this payment.
func (s *Sim) methodOnFile(sub *subscription) *paymentMethod {
	if m := s.defaultMethod(&sub.base, sub); m != nil {
		return m
	}
	return s.newMethod(&sub.base, card, "")
}

func (s *Sim) setStatus(sub *subscription, status string) {
	s.update(sub, subscriptionUpdated, func() { sub.status = status })
	s.entitle(s.customerOf(&sub.base))
}

func (s *Sim) end(sub *subscription) {
	now, unpaid := s.clock(sub.timeline), sub.status == "incomplete"
	if sub.endedAt == 0 {
		sub.endedAt, sub.canceledAt, sub.cancelAt, sub.atPeriodEnd = now, now, 0, false
	}
	sub.status = choose(unpaid, "incomplete_expired", "canceled")
	if unpaid {
		s.void(sub.latest)
	}
	s.emit(sub, nil, "customer.subscription.deleted")
	s.entitle(s.customerOf(&sub.base))
	if cs := sub.session; cs != nil && cs.status == "open" {
		s.expire(cs)
	}
}
