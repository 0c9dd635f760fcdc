package stripesim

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
	chargeID, method                      string
	writtenOffAt                          int64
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
		"customer_account customer_phone customer_shipping default_source due_date ending_balance footer from_invoice hosted_invoice_url "+
		"invoice_pdf last_finalization_error latest_revision next_payment_attempt on_behalf_of receipt_number rendering shipping_cost "+
		"shipping_details statement_descriptor test_clock webhooks_delivered_at").with(fields{
		"account_country": "US", "amount_due": in.due(), "amount_paid": amountPaid, "amount_remaining": in.due() - amountPaid, "amount_shipping": 0,
		"attempt_count": in.attempts, "attempted": paid || in.attempts > 0, "auto_advance": in.reason == "subscription_cycle" && in.closedAt == 0,
		"automatic_tax": noTax("disabled_reason liability provider status"), "billing_reason": in.reason,
		"collection_method": collection(in.sent), "currency": in.currency, "customer": ref(in.customer),
		"customer_email": orNull(in.email), "customer_name": orNull(in.name), "customer_tax_exempt": "none", "customer_tax_ids": empty,
		"default_payment_method": ref(in.method), "default_tax_rates": empty, "description": orNull(in.description), "discounts": empty, "effective_at": orNull(in.finalizedAt),
		"issuer": fields{"type": "self"}, "lines": embedded(in.lines, "/v1/invoices/"+in.id+"/lines", v), "number": orNull(in.number),
		"payment_settings": null("default_mandate payment_method_options payment_method_types"),
		"period_start":     in.period.from, "period_end": in.period.to,
		"post_payment_credit_notes_amount": 0, "pre_payment_credit_notes_amount": 0, "starting_balance": in.startingBalance, "status": in.status,
		"status_transitions": fields{
			"finalized_at": orNull(in.finalizedAt), "marked_uncollectible_at": orNull(in.writtenOffAt),
			"paid_at": orNull(choose(paid, in.closedAt, 0)), "voided_at": orNull(choose(paid, 0, in.closedAt)),
		},
		"subtotal": in.subtotal(), "subtotal_excluding_tax": in.subtotal(), "total": in.total(), "total_excluding_tax": in.total(),
		"total_discount_amounts": empty,
	})
	if final {
		f["ending_balance"] = min(0, in.total()+in.startingBalance)
		f["hosted_invoice_url"], f["invoice_pdf"] = "https://invoice.stripe.com/i/"+in.id, "https://pay.stripe.com/invoice/"+in.id+"/pdf"
	}
	if in.reason == "upcoming" {
		f["next_payment_attempt"] = in.created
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
