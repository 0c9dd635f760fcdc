package stripesim

import (
	"cmp"
	"fmt"
	"slices"
)

var (
	invoiceKind        = &kind{name: "invoice", prefix: "in_", indexed: []string{"customer", "subscription"}}
	invoiceLineKind    = &kind{name: "line_item", prefix: "il_"}
	invoiceItemKind    = &kind{name: "invoiceitem", prefix: "ii_", indexed: []string{"customer"}}
	invoicePaymentKind = &kind{name: "invoice_payment", prefix: "inpay_", indexed: []string{"invoice", "payment_intent"}}
)

type invoice struct {
	base
	status, reason, currency, description string
	number, email, name                   string
	sub                                   *subscription
	subMetadata                           map[string]string
	lines                                 []*invoiceLine
	period                                span
	discount, startingBalance             int64
	finalizedAt, closedAt, attempts       int64
	sent, outOfBand                       bool   // sent: the customer is asked to pay, not charged
	buys                                  string // the price of the subscription period that it pays for
	payment                               *invoicePayment
	chargeID                              string
}

func (*invoice) kind() *kind { return invoiceKind }

func (in *invoice) subtotal() (sum int64) {
	for _, line := range in.lines {
		sum += line.amount
	}
	return sum
}

func (in *invoice) total() int64 { return in.subtotal() - in.discount }

func (in *invoice) due() int64 { return max(0, in.total()+in.startingBalance) }

func collection(sent bool) string { return choose(sent, "send_invoice", "charge_automatically") }

func (in *invoice) field(name string) string {
	switch name {
	case "subscription":
		return idOf(in.sub)
	case "status":
		return in.status
	case "collection_method":
		return collection(in.sent)
	case "currency":
		return in.currency
	case "number":
		return in.number
	case "total":
		return decimal(in.total())
	}
	return in.base.field(name)
}

func (in *invoice) render(v version) fields {
	paid, final := in.status == "paid", in.status != "draft"
	amountPaid := choose(paid, in.due(), 0)
	f := in.common(invoiceKind, "account_name account_tax_ids application automatically_finalizes_at custom_fields customer_address "+
		"customer_phone customer_shipping default_payment_method default_source due_date ending_balance footer from_invoice hosted_invoice_url "+
		"invoice_pdf last_finalization_error latest_revision next_payment_attempt on_behalf_of receipt_number rendering shipping_cost "+
		"shipping_details statement_descriptor test_clock webhooks_delivered_at").with(fields{
		"account_country": "US", "amount_due": in.due(), "amount_paid": amountPaid, "amount_remaining": in.due() - amountPaid, "amount_shipping": 0,
		"attempt_count": in.attempts, "attempted": paid || in.attempts > 0, "auto_advance": in.reason == "subscription_cycle" && in.closedAt == 0,
		"automatic_tax": fields{"enabled": false, "liability": nil, "status": nil}, "billing_reason": in.reason,
		"collection_method": collection(in.sent), "currency": in.currency, "customer": ref(in.customer),
		"customer_email": orNull(in.email), "customer_name": orNull(in.name), "customer_tax_exempt": "none", "customer_tax_ids": empty,
		"default_tax_rates": empty, "description": orNull(in.description), "discounts": empty, "effective_at": orNull(in.finalizedAt),
		"issuer": fields{"type": "self"}, "lines": embed(in.lines, "/v1/invoices/"+in.id+"/lines", v), "number": orNull(in.number),
		"payment_settings": null("default_mandate payment_method_options payment_method_types"),
		"period_start":     in.period.from, "period_end": in.period.to,
		"post_payment_credit_notes_amount": 0, "pre_payment_credit_notes_amount": 0, "starting_balance": in.startingBalance, "status": in.status,
		"status_transitions": fields{
			"finalized_at": orNull(in.finalizedAt), "marked_uncollectible_at": nil,
			"paid_at": orNull(choose(paid, in.closedAt, 0)), "voided_at": orNull(choose(paid, 0, in.closedAt)),
		},
		"subtotal": in.subtotal(), "subtotal_excluding_tax": in.subtotal(), "total": in.total(), "total_excluding_tax": in.total(),
		"total_discount_amounts": empty,
	})
	if final {
		f["ending_balance"] = min(0, in.total()+in.startingBalance)
		f["hosted_invoice_url"], f["invoice_pdf"] = "https://invoice.stripe.com/i/"+in.id, "https://pay.stripe.com/invoice/"+in.id+"/pdf"
	}
	if in.status == "open" && in.reason == "subscription_cycle" && in.attempts > 0 {
		f["next_payment_attempt"] = in.finalizedAt + 3*day*in.attempts
	}
	if v < basil {
		intent := ""
		if in.payment != nil {
			intent = in.payment.intent.id
		}
		return f.with(null("application_fee_amount discount quote tax transfer_data")).with(fields{
			"charge": ref(in.chargeID), "paid": paid, "paid_out_of_band": in.outOfBand, "payment_intent": ref(intent), "subscription": ref(idOf(in.sub)),
			"subscription_details": fields{"metadata": choose[any](in.sub != nil, hashOf(in.subMetadata), nil)}, "total_tax_amounts": empty,
		})
	}
	f["parent"] = nil
	if in.sub != nil {
		f["parent"] = fields{
			"type": "subscription_details", "quote_details": nil,
			"subscription_details": fields{"subscription": ref(in.sub.id), "metadata": hashOf(in.subMetadata)},
		}
	}
	return f.with(fields{
		"amount_overpaid": 0, "amount_paid_off_stripe": choose(in.outOfBand, amountPaid, 0), "total_pretax_credit_amounts": empty, "total_taxes": empty,
	})
}

// A billable is something to be paid for, as an invoice item and its invoice line both show it.
type billable struct {
	price                          *price // a snapshot; nil for a bare amount
	amount, quantity               int64
	currency, description          string
	period                         span
	subscription, subscriptionItem string
	proration                      bool
}

func (b *billable) render(v version) fields {
	f := fields{
		"amount": b.amount, "currency": b.currency, "description": orNull(b.description), "discountable": !b.proration, "discounts": empty,
		"period": fields{"start": b.period.from, "end": b.period.to}, "quantity": b.quantity,
	}
	if v >= basil {
		f["pricing"], f["quantity_decimal"] = nil, decimal(b.quantity)
		if b.price != nil {
			f["pricing"] = fields{
				"type": "price_details", "unit_amount_decimal": decimal(b.price.amount),
				"price_details": fields{"price": ref(b.price.id), "product": b.price.product.id},
			}
		}
		return f
	}
	f.with(null("plan price")).with(fields{"proration": b.proration, "subscription": ref(b.subscription), "tax_rates": empty})
	if b.price != nil {
		if f["price"] = b.price.render(v); b.price.recurring() {
			f["plan"] = (*plan)(b.price).render(v)
		}
	}
	if b.subscriptionItem != "" {
		f["subscription_item"] = b.subscriptionItem
	}
	return f
}

// An invoiceLine never changes.
type invoiceLine struct {
	base
	billable
	invoice, item string
}

func (*invoiceLine) kind() *kind { return invoiceLineKind }

func (l *invoiceLine) render(v version) fields {
	f := l.common(invoiceLineKind, "").without("created").with(l.billable.render(v)).with(fields{"invoice": l.invoice, "discount_amounts": empty})
	if v < basil {
		if l.item != "" {
			f["invoice_item"] = l.item
		}
		return f.with(fields{"type": choose(l.item == "", "subscription", "invoiceitem"), "amount_excluding_tax": l.amount, "tax_amounts": empty})
	}
	details := fields{
		"invoice_item": orNull(l.item), "proration": l.proration, "proration_details": null("credited_items"), "subscription": orNull(l.subscription),
	}
	origin := "invoice_item_details"
	if l.subscriptionItem != "" {
		origin, details["subscription_item"] = "subscription_item_details", l.subscriptionItem
	}
	return f.with(fields{
		"parent":   null("invoice_item_details subscription_item_details").with(fields{"type": origin, origin: details}),
		"subtotal": l.amount, "pretax_credit_amounts": empty, "taxes": empty,
	})
}

// An invoiceItem is pending until it has an invoice.
type invoiceItem struct {
	base
	billable
	invoice string
}

func (*invoiceItem) kind() *kind { return invoiceItemKind }

func (i *invoiceItem) field(name string) string {
	return choose(name == "invoice", i.invoice, i.base.field(name))
}

func (i *invoiceItem) render(v version) fields {
	f := i.common(invoiceItemKind, "test_clock").without("created").with(i.billable.render(v)).with(fields{
		"customer": ref(i.customer), "date": i.created, "invoice": ref(i.invoice), "proration": i.proration, "tax_rates": empty,
	})
	if v >= basil {
		f["parent"] = nil
		if i.subscription != "" {
			f["parent"] = fields{"type": "subscription_details", "subscription_details": fields{"subscription": i.subscription}}
		}
	}
	return f
}

// An invoicePayment ties a PaymentIntent to its invoice.
type invoicePayment struct {
	base
	intent                    *paymentIntent
	invoice, status, currency string
	amount, closedAt          int64
}

func (*invoicePayment) kind() *kind { return invoicePaymentKind }

func (p *invoicePayment) field(name string) string {
	switch name {
	case "invoice":
		return p.invoice
	case "payment_intent":
		return p.intent.id
	case "status":
		return p.status
	}
	return ""
}

func (p *invoicePayment) render(version) fields {
	paid := p.status == "paid"
	return p.common(invoicePaymentKind, "").without("metadata").with(fields{
		"amount_paid": orNull(choose(paid, p.amount, 0)), "amount_requested": p.amount, "currency": p.currency, "invoice": ref(p.invoice),
		"is_default": true, "payment": fields{"type": "payment_intent", "payment_intent": ref(p.intent.id)}, "status": p.status,
		"status_transitions": fields{"canceled_at": orNull(choose(paid, 0, p.closedAt)), "paid_at": orNull(choose(paid, p.closedAt, 0))},
	})
}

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

// addPending moves a customer's pending items to an invoice, except those of another subscription.
func (s *Sim) addPending(in *invoice) {
	for _, item := range having[*invoiceItem](s, in.scope, "customer", in.customer) {
		if item.invoice == "" && item.currency == in.currency && (in.sub == nil || slices.Contains([]string{"", in.sub.id}, item.subscription)) {
			s.addItem(in, item)
		}
	}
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

// collect tries to get the money for an invoice, if it is open.
func (s *Sim) collect(in *invoice, m *paymentMethod, result outcome) {
	if in.status != "open" || result == untried {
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
		if sub.latest == in && (sub.status == "incomplete" || sub.status == "past_due") {
			s.setStatus(sub, "active")
		}
	}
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
