package stripesim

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
		f["proration_details"] = null("credited_items")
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
	f := i.common(invoiceItemKind, "customer_account test_clock").without("created").with(i.billable.render(v)).with(fields{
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
