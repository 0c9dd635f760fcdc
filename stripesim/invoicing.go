package stripesim

import (
	"cmp"
	"fmt"
	"slices"
)

// draft starts an invoice, which the caller announces once it has its lines.
func (s *Sim) draft(parent *base, reason, currency string) *invoice {
	c := s.customerOf(parent)
	in := &invoice{base: s.child(parent, invoiceKind, nil), status: "draft", reason: reason, currency: currency, email: c.email, name: c.name}
	in.period = span{in.created, in.created}
	return in
}

func (s *Sim) newInvoiceItem(parent *base, b billable, metadata map[string]string) *invoiceItem {
	item := &invoiceItem{base: s.child(parent, invoiceItemKind, metadata), billable: b}
	s.put(item)
	return item
}

func (s *Sim) addItem(in *invoice, item *invoiceItem) {
	item.invoice = in.id
	in.lines = append(in.lines, &invoiceLine{s.child(&in.base, invoiceLineKind, item.metadata), item.billable, in.id, item.id})
}

// pending is a customer's items that an invoice would take: all but those of another subscription.
func (s *Sim) pending(in *invoice) []*invoiceItem {
	return slices.DeleteFunc(having[*invoiceItem](s, in.scope, "customer", in.customer), func(item *invoiceItem) bool {
		return item.invoice != "" || item.currency != in.currency || in.sub != nil && !slices.Contains([]string{"", in.sub.id}, item.subscription)
	})
}

func (s *Sim) addPending(in *invoice) {
	for _, item := range s.pending(in) {
		s.addItem(in, item)
	}
}

// upcoming is the invoice of a subscription's next period. It is not stored.
func (s *Sim) upcoming(sub *subscription) *invoice {
	in := s.draft(&sub.base, "upcoming", sub.plan().currency)
	in.id, in.created, in.period, in.startingBalance = "upcoming_"+in.id, sub.period.to, sub.period, s.customerOf(&sub.base).balance
	in.sub, in.subMetadata, in.sent = sub, sub.metadata, sub.sent
	for _, item := range s.pending(in) {
		s.addItem(in, snapshot(item))
	}
	for _, item := range sub.items {
		b := item.billable()
		b.period = sub.periodOf(sub.cycle + 1)
		s.addLine(in, b)
	}
	return in
}

// addLine bills an item of the invoice's subscription.
func (s *Sim) addLine(in *invoice, b billable) {
	in.lines = append(in.lines, &invoiceLine{base: s.child(&in.base, invoiceLineKind, in.subMetadata), billable: b, invoice: in.id})
}

// finalize opens a draft and applies the customer's balance. It pays the invoice through intent
// if that is not nil, and else makes a PaymentIntent for what is due.
func (s *Sim) finalize(in *invoice, intent *paymentIntent) {
	c := s.customerOf(&in.base)
	c.invoices++
	in.status, in.number, in.finalizedAt = "open", fmt.Sprintf("%s-%04d", c.invoicePrefix(), c.invoices), s.clock(in.timeline)
	if c.scope == in.scope && intent == nil {
		in.startingBalance = c.balance
		if applied := min(0, in.total()+c.balance) - c.balance; applied != 0 {
			s.adjustBalance(c, &balanceEntry{
				base: s.child(&c.base, balanceEntryKind, nil), amount: applied, currency: in.currency, reason: "applied_to_invoice", invoice: in.id,
			})
		}
		s.update(c, "customer.updated", func() { c.currency = cmp.Or(c.currency, in.currency) })
	}
	if in.due() > 0 {
		if intent == nil {
			description := "Payment for Invoice"
			if in.sub != nil {
				description = choose(in.reason == "subscription_create", "Subscription creation", "Subscription update")
			}
			intent = s.newIntent(&in.base, terms{amount: in.due(), currency: in.currency, description: description, invoice: in.id}, nil)
		}
		in.payment = &invoicePayment{
			base: s.child(&in.base, invoicePaymentKind, nil), intent: intent, invoice: in.id, status: "open", currency: in.currency, amount: in.due(),
		}
		s.put(in.payment)
	}
	s.emit(in, nil, "invoice.finalized")
	if in.due() == 0 {
		s.markPaid(in)
	}
}

// collect tries to get the money for an invoice, if it is still owed.
func (s *Sim) collect(in *invoice, m *paymentMethod, result outcome) {
	if in.status != "open" && in.status != "uncollectible" || result == untried {
		return
	}
	intent := in.payment.intent
	s.attempt(intent, m, result)
	switch result {
	case succeeded:
		s.markPaid(in)
	case declined:
		s.update(in, "invoice.updated", func() { in.attempts, in.chargeID = in.attempts+1, intent.charge.id })
		s.emit(in, nil, "invoice.payment_failed")
		if sub := in.sub; sub != nil && sub.status == "active" && sub.latest == in {
			s.setStatus(sub, "past_due")
		}
	}
}

func (s *Sim) markPaid(in *invoice) {
	charged := in.payment != nil && !in.outOfBand
	s.update(in, "invoice.updated", func() {
		in.status, in.closedAt = "paid", s.clock(in.timeline)
		if charged {
			in.attempts, in.chargeID = in.attempts+1, in.payment.intent.charge.id
			in.payment.status, in.payment.closedAt = "paid", in.closedAt
		}
	})
	if in.outOfBand {
		s.cancelPayment(in)
		s.emit(in, nil, "invoice.paid")
	} else {
		s.emit(in, nil, "invoice.paid", "invoice.payment_succeeded")
	}
	if charged && version(s.config.APIVersion) >= basil {
		s.emit(in.payment, nil, "invoice_payment.paid")
	}
	if sub := in.sub; sub != nil {
		if in.buys != "" {
			sub.paidPeriods = append(sub.paidPeriods, in.buys)
		}
		if sub.latest == in && (sub.status == "incomplete" || sub.inArrears()) {
			s.setStatus(sub, "active")
		}
	}
}

func (s *Sim) writeOff(in *invoice) {
	s.update(in, "invoice.updated", func() { in.status, in.writtenOffAt = "uncollectible", s.clock(in.timeline) })
	s.emit(in, nil, "invoice.marked_uncollectible")
}

func (s *Sim) void(in *invoice) {
	s.update(in, "invoice.updated", func() { in.status, in.closedAt = "void", s.clock(in.timeline) })
	s.cancelPayment(in)
	s.emit(in, nil, "invoice.voided")
}

func (s *Sim) cancelPayment(in *invoice) {
	in.payment.status, in.payment.closedAt = "canceled", in.closedAt
	s.cancelIntent(in.payment.intent)
}
