package stripesim

import (
	"cmp"
	"strings"
)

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
