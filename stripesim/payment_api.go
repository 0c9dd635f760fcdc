package stripesim

import (
	"cmp"
	"strings"
)

func refuseManualCapture(p params) {
	if p.str("capture_method") == "manual" {
		p.lacks("capture_method")
	}
}

func createPaymentIntent(r *request) any {
	refuseManualCapture(r.params)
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
	refuseManualCapture(r.params)
	next := *p
	next.metadata, next.terms = r.metadata(p.metadata), r.readTerms(p.terms)
	if r.has("amount") || r.has("payment_method") {
		r.requireOwn(p)
	}
	next.amount = r.integer("amount", p.amount, 1, maxAmount)
	if method := r.method(r.params, "payment_method", &p.base); method != nil {
		next.status, next.method = "requires_confirmation", method.id
	}
	if r.ok() {
		*p = next
	}
	return p
}

// readTerms returns t with the changes that may be made at any time.
func (r *request) readTerms(t terms) terms {
	t.description, t.receiptEmail = r.text("description", t.description), r.text("receipt_email", t.receiptEmail)
	return t
}

func updateCharge(r *request, c *charge) any {
	if metadata, t := r.metadata(c.metadata), r.readTerms(c.terms); r.ok() {
		r.update(c, "charge.updated", func() { c.metadata, c.terms = metadata, t })
	}
	return c
}

// requireOwn refuses a PaymentIntent that is paid, or that Stripe manages for a session or an invoice.
func (r *request) requireOwn(p *paymentIntent) {
	if r.requireUnpaid(p); p.invoice != "" {
		r.fail(invalid("", "This PaymentIntent belongs to an invoice. Change or void the invoice instead."))
	}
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
	refuseManualCapture(r.params)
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
	if r.requireOwn(p); r.ok() {
		r.cancelIntent(p)
	}
	return p
}
