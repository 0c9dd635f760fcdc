package stripesim

import "strings"

var (
	paymentMethodKind = &kind{name: "payment_method", prefix: "pm_", indexed: []string{"customer"}}
	setupIntentKind   = &kind{name: "setup_intent", prefix: "seti_", indexed: []string{"customer"}}
)

const (
	card = "card"
	// bankDebit stands for every method that confirms days later.
	bankDebit = "us_bank_account"
)

// A paymentMethod has a customer only while it is attached.
type paymentMethod struct {
	base
	methodType, email string
	declines          bool
}

func (*paymentMethod) kind() *kind { return paymentMethodKind }

func (m *paymentMethod) field(name string) string {
	return choose(name == "type", m.methodType, m.base.field(name))
}

func (m *paymentMethod) render(version) fields {
	return m.common(paymentMethodKind, "customer_account").with(methodDetails(m.methodType, savedNulls)).with(fields{
		"allow_redisplay": "unspecified", "billing_details": billingDetails(m.email), "customer": ref(m.customer),
	})
}

// A payment method and a charge's record of it have the same details, but other fields that are null.
var (
	savedNulls = map[string]string{
		card: "checks display_brand generated_from networks regulated_status three_d_secure_usage", bankDebit: "financial_connections_account networks status_details",
	}
	chargedNulls = map[string]string{
		card: "amount_authorized authorization_code checks electronic_commerce_indicator installments mandate network network_token " +
			"network_transaction_id regulated_status three_d_secure transaction_link_id",
		bankDebit: "payment_reference",
	}
)

func methodDetails(methodType string, nulls map[string]string) fields {
	details := null(nulls[methodType]).with(fields{"fingerprint": "Xt5EWLLDS7FJjR1c"})
	if methodType == bankDebit {
		details.with(fields{
			"account_holder_type": "individual", "account_type": "checking", "bank_name": "STRIPE TEST BANK", "last4": "6789", "routing_number": "110000000",
		})
	} else {
		details.with(fields{"brand": "visa", "country": "US", "exp_month": 12, "exp_year": 2040, "funding": "credit", "last4": "4242", "wallet": nil})
	}
	return fields{"type": methodType, methodType: details}
}

func billingDetails(email string) fields {
	return null("phone tax_id").with(fields{"name": buyerName, "email": orNull(email), "address": buyerAddress()})
}

func (s *Sim) newMethod(parent *base, methodType, email string) *paymentMethod {
	m := &paymentMethod{base: s.child(parent, paymentMethodKind, nil), methodType: methodType, email: email}
	m.customer = ""
	s.put(m)
	return m
}

func (s *Sim) attach(m *paymentMethod, to *base) {
	if to.customer != "" && m.customer != to.customer {
		m.customer, m.timeline = to.customer, to.timeline
		s.create(m, "payment_method.attached")
	}
}

// method reads a payment method parameter; nil if it is absent.
func (r *request) method(p params, key string, parent *base) *paymentMethod {
	if !p.has(key) {
		return nil
	}
	return r.methodByID(p.str(key), p.path(key), parent)
}

// methodByID also takes Stripe's test cards, such as pm_card_visa and pm_card_chargeDeclined.
func (r *request) methodByID(id, param string, parent *base) *paymentMethod {
	if !strings.HasPrefix(id, "pm_card_") {
		return lookup[*paymentMethod](r, id, param)
	}
	m := r.newMethod(parent, card, "")
	m.declines = strings.Contains(id, "Declined") || strings.Contains(id, "Fail")
	return m
}

func listPaymentMethods(r *request) any {
	return list[*paymentMethod](r, where{"customer": r.listedCustomer(), "type": r.str("type")}, nil)
}

func getCustomerPaymentMethod(r *request, c *customer) any { return belonging[*paymentMethod](r, c) }

func attachPaymentMethod(r *request) any {
	r.require("customer")
	to := r.buyer()
	m := r.methodByID(r.ids[0], "id", to)
	if r.ok() && m.customer != "" && m.customer != to.customer {
		r.fail(invalid("", "The payment method is attached to another customer."))
	}
	if r.ok() {
		r.attach(m, to)
	}
	return m
}

func detachPaymentMethod(r *request, m *paymentMethod) any {
	if m.customer == "" {
		r.fail(invalid("", "The payment method is not attached to a customer."))
		return nil
	}
	if c := r.customerOf(&m.base); c.paymentMethod == m.id {
		r.update(c, "customer.updated", func() { c.paymentMethod = "" })
	}
	r.update(m, "payment_method.detached", func() { m.customer = "" })
	return m
}
