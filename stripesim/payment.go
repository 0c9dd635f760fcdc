package stripesim

import "cmp"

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
	f := p.common(paymentIntentKind, "allowed_payment_method_types application application_fee_amount automatic_payment_methods canceled_at cancellation_reason "+
		"customer_account excluded_payment_method_types managed_payments payment_method_configuration_details payment_record "+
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
			e := cardDeclined()
			f["last_payment_error"] = fields{"type": e.Type, "code": e.Code, "decline_code": e.DeclineCode, "message": e.Message, "charge": p.charge.id}
		}
	}
	if v < slimCharges {
		f["charges"] = embedded(charges, "/v1/charges?payment_intent="+p.id, v)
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
	if p.charge.status = result; result == succeeded {
		s.book(p.charge)
	}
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
