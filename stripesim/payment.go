package stripesim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

var (
	paymentIntentKind = &kind{name: "payment_intent", prefix: "pi_", indexed: []string{"customer"}}
	chargeKind        = &kind{name: "charge", prefix: "ch_", indexed: []string{"customer", "payment_intent"}}
)

// An outcome is how an attempt to pay ends. Its value is the status of the charge.
type outcome string

const (
	succeeded outcome = "succeeded"
	declined  outcome = "failed"
	pending   outcome = "pending"
	untried   outcome = ""
)

// terms are what a PaymentIntent hands on to its charges.
type terms struct {
	amount                              int64
	currency, description, receiptEmail string
	invoice                             string
}

func (t *terms) field(name string) string {
	switch name {
	case "amount":
		return decimal(t.amount)
	case "currency":
		return t.currency
	}
	return ""
}

func (t *terms) render(v version) fields {
	f := fields{"amount": t.amount, "currency": t.currency, "description": orNull(t.description), "receipt_email": orNull(t.receiptEmail)}
	if v < basil {
		f["invoice"] = ref(t.invoice)
	}
	return f
}

type paymentIntent struct {
	base
	terms
	status, method, methodType string
	charge                     *charge // the latest
}

func (*paymentIntent) kind() *kind { return paymentIntentKind }

// Old versions render the charge inside its PaymentIntent.
func (p *paymentIntent) detach() {
	if p.charge != nil {
		p.charge = snapshot(p.charge)
	}
}

func (p *paymentIntent) field(name string) string {
	return choose(name == "status", p.status, cmp.Or(p.terms.field(name), p.base.field(name)))
}

func (p *paymentIntent) render(v version) fields {
	f := p.common(paymentIntentKind, "application application_fee_amount automatic_payment_methods canceled_at cancellation_reason "+
		"last_payment_error next_action on_behalf_of payment_method_options processing review setup_future_usage shipping "+
		"statement_descriptor statement_descriptor_suffix transfer_data transfer_group").with(p.terms.render(v)).with(fields{
		"amount_capturable": 0, "amount_received": choose(p.status == "succeeded", p.amount, 0), "capture_method": "automatic",
		"client_secret": clientSecret(p.id), "confirmation_method": "automatic", "customer": ref(p.customer),
		"latest_charge": ref(idOf(p.charge)), "payment_method": ref(p.method), "payment_method_types": []string{cmp.Or(p.methodType, card)},
		"status": p.status,
	})
	var charges []*charge
	if p.charge != nil {
		charges = append(charges, p.charge)
		if p.charge.status == declined {
			f["last_payment_error"] = cardDeclined()
		}
	}
	if v < slimCharges {
		f["charges"] = embed(charges, "/v1/charges?payment_intent="+p.id, v)
	}
	return f
}

func (s *Sim) newIntent(parent *base, t terms, metadata map[string]string) *paymentIntent {
	p := &paymentIntent{base: s.child(parent, paymentIntentKind, metadata), terms: t, status: "requires_payment_method"}
	s.create(p, "payment_intent.created")
	return p
}

// attempt charges a payment method, or settles the charge that is pending.
func (s *Sim) attempt(p *paymentIntent, m *paymentMethod, result outcome) {
	if p.status != "processing" {
		p.method, p.methodType = m.id, m.methodType
		p.charge = &charge{
			base: s.child(&p.base, chargeKind, p.metadata), terms: p.terms,
			intent: p.id, method: m.id, methodType: m.methodType, email: m.email,
		}
		s.put(p.charge)
	}
	p.charge.status = result
	s.emit(p.charge, nil, "charge."+string(result))
	switch result {
	case succeeded:
		p.status = "succeeded"
		s.emit(p, nil, "payment_intent.succeeded")
	case pending:
		p.status = "processing"
		s.emit(p, nil, "payment_intent.processing")
	default:
		p.status, p.method = "requires_payment_method", ""
		s.emit(p, nil, "payment_intent.payment_failed")
	}
}

func (s *Sim) cancelIntent(p *paymentIntent) {
	p.status = "canceled"
	s.emit(p, nil, "payment_intent.canceled")
}

type charge struct {
	base
	terms
	status                            outcome
	intent, method, methodType, email string
	refunds                           []*refund
	dispute                           *dispute
}

func (*charge) kind() *kind { return chargeKind }

func (c *charge) detach() {
	c.refunds = slices.Clone(c.refunds)
	for i, r := range c.refunds {
		c.refunds[i] = snapshot(r)
	}
}

func (c *charge) refunded() (total int64) {
	for _, r := range c.refunds {
		if !r.failed {
			total += r.amount
		}
	}
	return total
}

func (c *charge) refundList(v version) fields {
	newestFirst := slices.Clone(c.refunds)
	slices.Reverse(newestFirst)
	return embed(newestFirst, "/v1/charges/"+c.id+"/refunds", v)
}

func (c *charge) field(name string) string {
	switch name {
	case "payment_intent":
		return c.intent
	case "status":
		return string(c.status)
	case "disputed":
		return strconv.FormatBool(c.dispute != nil)
	case "refunded":
		return strconv.FormatBool(c.refunded() == c.amount)
	}
	return cmp.Or(c.terms.field(name), c.base.field(name))
}

func (c *charge) render(v version) fields {
	failed := c.status == declined
	f := c.common(chargeKind, "application application_fee application_fee_amount balance_transaction calculated_statement_descriptor "+
		"failure_balance_transaction failure_code failure_message on_behalf_of receipt_number review shipping source_transfer "+
		"statement_descriptor statement_descriptor_suffix transfer_data transfer_group").with(c.terms.render(v)).with(fields{
		"amount_captured": choose(failed, 0, c.amount), "amount_refunded": c.refunded(), "billing_details": billingDetails(c.email),
		"captured": !failed, "customer": ref(c.customer), "dispute": ref(idOf(c.dispute)), "disputed": c.dispute != nil, "fraud_details": fields{},
		"paid": c.status == succeeded, "payment_intent": ref(c.intent), "payment_method": c.method,
		"payment_method_details": methodDetails(c.methodType), "refunded": c.refunded() == c.amount, "status": c.status,
		"receipt_url": choose[any](c.status == succeeded, "https://pay.stripe.com/receipts/payment/"+c.id, nil),
		"outcome": fields{
			"network_status": choose(failed, "declined_by_network", "approved_by_network"), "risk_level": "normal",
			"type": choose(failed, "issuer_declined", "authorized"),
		},
	})
	if failed {
		f["failure_code"], f["failure_message"] = cardDeclined().Code, cardDeclined().Message
	}
	if v < slimCharges {
		f["refunds"] = c.refundList(v)
	}
	return f
}

func createPaymentIntent(r *request) any {
	r.require("amount", "currency")
	buyer, metadata := r.buyer(), r.metadata(nil)
	t := terms{
		amount: r.integer("amount", 0, 1, maxAmount), currency: strings.ToLower(r.str("currency")),
		description: r.str("description"), receiptEmail: r.str("receipt_email"),
	}
	method, confirm := r.method(r.params, "payment_method", buyer), r.flag("confirm", false)
	if confirm {
		r.require("payment_method")
	}
	if !r.ok() {
		return nil
	}
	p := r.newIntent(buyer, t, metadata)
	if confirm {
		r.attempt(p, method, r.charging(method))
	} else if method != nil {
		p.status, p.method = "requires_confirmation", method.id
	}
	return p
}

// charging is the outcome of a charge that the app asked for. A decline also fails the request.
func (r *request) charging(m *paymentMethod) outcome {
	if m.declines {
		r.fail(cardDeclined())
		return declined
	}
	return succeeded
}

func updatePaymentIntent(r *request, p *paymentIntent) any {
	metadata, description, email := r.metadata(p.metadata), r.text("description", p.description), r.text("receipt_email", p.receiptEmail)
	if r.ok() {
		p.metadata, p.description, p.receiptEmail = metadata, description, email
	}
	return p
}

func (r *request) requireUnpaid(p *paymentIntent) {
	if !strings.HasPrefix(p.status, "requires_") {
		r.fail(invalid("", "This PaymentIntent has a status of %s.", p.status).coded("payment_intent_unexpected_state"))
	}
	if len(having[*session](r.Sim, p.scope, "payment_intent", p.id)) > 0 {
		r.fail(invalid("", "This PaymentIntent belongs to a Checkout Session."))
	}
}

func confirmPaymentIntent(r *request, p *paymentIntent) any {
	r.requireUnpaid(p)
	id := cmp.Or(r.str("payment_method"), p.method)
	if id == "" {
		r.require("payment_method")
	}
	method := r.methodByID(id, "payment_method", &p.base)
	if !r.ok() {
		return nil
	}
	if inv, ok := r.objects[p.invoice].(*invoice); ok {
		r.collect(inv, method, r.charging(method))
	} else {
		r.attempt(p, method, r.charging(method))
	}
	return p
}

func cancelPaymentIntent(r *request, p *paymentIntent) any {
	if r.requireUnpaid(p); p.invoice != "" {
		r.fail(invalid("", "This PaymentIntent belongs to an invoice. Void the invoice instead."))
	}
	if r.ok() {
		r.cancelIntent(p)
	}
	return p
}
