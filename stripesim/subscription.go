package stripesim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

var (
	subscriptionKind     = &kind{name: "subscription", prefix: "sub_", indexed: []string{"customer", "metadata"}}
	subscriptionItemKind = &kind{name: "subscription_item", prefix: "si_"}
)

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
		if sub.cancelAt != 0 && sub.cancelAt <= sub.period.to {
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

type subscription struct {
	base
	status, description, method   string
	items                         []*subscriptionItem
	started, anchor               int64
	cycle                         int // periods since the anchor; -1 in a trial
	period, trial                 span
	cancelAt, canceledAt, endedAt int64
	atPeriodEnd, classic, sent    bool
	pause                         string // the behavior of pause_collection
	latest                        *invoice
	session                       *session
	paidPeriods                   []string
}

func (*subscription) kind() *kind { return subscriptionKind }

func (sub *subscription) ended() bool {
	return sub.status == "canceled" || sub.status == "incomplete_expired"
}

func (sub *subscription) plan() *price { return sub.items[0].price }

func (sub *subscription) field(name string) string {
	switch name {
	case "status":
		return sub.status
	case "collection_method":
		return collection(sub.sent)
	}
	return sub.base.field(name)
}

func (sub *subscription) render(v version) fields {
	f := sub.common(subscriptionKind, "application application_fee_percent billing_cycle_anchor_config billing_thresholds days_until_due "+
		"default_source next_pending_invoice_item_invoice on_behalf_of pause_collection pending_invoice_item_interval pending_setup_intent "+
		"pending_update plan quantity schedule test_clock transfer_data").with(fields{
		"automatic_tax": fields{"enabled": false, "liability": nil}, "billing_cycle_anchor": sub.anchor,
		"cancel_at": orNull(sub.cancelAt), "cancel_at_period_end": sub.atPeriodEnd, "canceled_at": orNull(sub.canceledAt),
		"cancellation_details": null("comment feedback").with(fields{"reason": choose[any](sub.canceledAt != 0, "cancellation_requested", nil)}),
		"collection_method":    collection(sub.sent), "currency": sub.plan().currency, "customer": ref(sub.customer),
		"default_payment_method": ref(sub.method), "default_tax_rates": empty, "description": orNull(sub.description), "discounts": empty,
		"ended_at": orNull(sub.endedAt), "invoice_settings": fields{"account_tax_ids": nil, "issuer": fields{"type": "self"}},
		"items": embed(sub.items, "/v1/subscription_items?subscription="+sub.id, v), "latest_invoice": ref(idOf(sub.latest)),
		"payment_settings": null("payment_method_options payment_method_types").with(fields{"save_default_payment_method": "off"}),
		"start_date":       sub.started, "status": sub.status, "trial_start": orNull(sub.trial.from), "trial_end": orNull(sub.trial.to),
		"trial_settings": fields{"end_behavior": fields{"missing_payment_method": "create_invoice"}},
	})
	if len(sub.items) == 1 {
		f["plan"], f["quantity"] = (*plan)(sub.plan()).render(v), sub.items[0].quantity
	}
	if sub.pause != "" {
		f["pause_collection"] = fields{"behavior": sub.pause, "resumes_at": nil}
	}
	if v < basil {
		return f.with(currentPeriod(sub.period)).with(null("discount"))
	}
	return f.with(fields{"billing_mode": fields{"type": choose(sub.classic, "classic", "flexible")}, "billing_schedules": empty})
}

func currentPeriod(p span) fields {
	return fields{"current_period_start": p.from, "current_period_end": p.to}
}

// A subscriptionItem is replaced, never changed.
type subscriptionItem struct {
	base
	subscription string
	price        *price // a snapshot
	quantity     int64
	period       span
}

func (*subscriptionItem) kind() *kind { return subscriptionItemKind }

func (i *subscriptionItem) render(v version) fields {
	f := i.common(subscriptionItemKind, "billing_thresholds").without("livemode").with(fields{
		"discounts": empty, "plan": (*plan)(i.price).render(v), "price": i.price.render(v), "quantity": i.quantity,
		"subscription": i.subscription, "tax_rates": empty,
	})
	if v >= basil {
		f.with(currentPeriod(i.period))
	}
	return f
}

func (i *subscriptionItem) billable() billable {
	return billable{
		price: i.price, amount: i.price.amount * i.quantity, quantity: i.quantity, currency: i.price.currency, period: i.period,
		description: fmt.Sprintf("%d × %s", i.quantity, i.price.product.name), subscription: i.subscription, subscriptionItem: i.id,
	}
}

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
			b := item.billable(sub.created)
			b.subscription = sub.id
			s.newInvoiceItem(&sub.base, b, nil)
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

// enterPeriod moves a subscription and its items to a period counted from the anchor.
func (s *Sim) enterPeriod(sub *subscription, cycle int) {
	sub.cycle, sub.period = cycle, sub.trial
	if cycle < 0 {
		sub.status = "trialing"
	} else {
		every := sub.plan().cadence
		sub.period = span{every.after(sub.anchor, cycle), every.after(sub.anchor, cycle+1)}
		sub.status = choose(sub.status == "past_due", sub.status, "active")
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
		in.lines = append(in.lines, &invoiceLine{base: s.child(&in.base, invoiceLineKind, sub.metadata), billable: b, invoice: in.id})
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
	if sub.pause == "" {
		s.finalize(in, nil)
		if in.status == "open" && result != untried {
			s.collect(in, s.methodOnFile(sub), result)
		}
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

// An amendment says how a change of a subscription is billed.
type amendment struct {
	proration string // Stripe's proration_behavior
	restart   bool   // a new period starts now
	trialEnd  int64  // a trial runs until then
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
