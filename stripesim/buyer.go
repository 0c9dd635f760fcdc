package stripesim

import "cmp"

// What every buyer types.
const (
	buyerName  = "Test Buyer"
	buyerPhone = "+12025550100"
)

func buyerAddress() fields {
	return fields{"line1": "1 Test Street", "line2": nil, "city": "San Francisco", "state": "CA", "postal_code": "94103", "country": "US"}
}

// A checkoutForm is what a session asks of its buyer. An app that asks may rely on the answers.
type checkoutForm struct {
	phone, shipping, terms bool
	questions              []question
}

// A question is one of a session's custom_fields.
type question struct {
	key, label, answerType, answer string
	optional                       bool
	options                        []fields
}

func (r *request) readCheckoutForm() checkoutForm {
	form := checkoutForm{
		phone: r.hash("phone_number_collection").flag("enabled", false), shipping: r.has("shipping_address_collection"),
		terms: r.hash("consent_collection").str("terms_of_service") == "required",
	}
	for _, p := range r.hashes("custom_fields") {
		p.require("key", "label", "type")
		q := question{
			key: p.str("key"), label: p.hash("label").str("custom"), answerType: p.oneOf("type", "text", "numeric", "dropdown"),
			optional: p.flag("optional", false), options: empty,
		}
		details := p.hash(q.answerType)
		q.answer = details.str("default_value")
		for _, option := range details.hashes("options") {
			q.options = append(q.options, fields{"label": option.str("label"), "value": option.str("value")})
			q.answer = cmp.Or(q.answer, option.str("value"))
		}
		q.answer = cmp.Or(q.answer, choose(q.answerType == "numeric", "1", "test"))
		form.questions = append(form.questions, q)
	}
	return form
}

func (c checkoutForm) customFields(answered bool) []fields {
	list := empty
	for _, q := range c.questions {
		details := choose(q.answerType == "dropdown", fields{"options": q.options}, null("maximum_length minimum_length"))
		details["default_value"], details["value"] = nil, choose[any](answered, q.answer, nil)
		list = append(list, fields{
			"key": q.key, "label": fields{"type": "custom", "custom": q.label}, "optional": q.optional, "type": q.answerType, q.answerType: details,
		})
	}
	return list
}

// fill adds the buyer's details to a complete session.
func (c checkoutForm) fill(session fields, v version) {
	session["customer_details"].(fields).with(fields{"name": buyerName, "address": buyerAddress(), "phone": choose[any](c.phone, buyerPhone, nil)})
	if c.terms {
		session["consent"] = fields{"promotions": nil, "terms_of_service": "accepted"}
	}
	if c.shipping {
		shipping := fields{"name": buyerName, "address": buyerAddress()}
		if session["collected_information"] = null("business_name individual_name").with(fields{"shipping_details": shipping}); v < basil {
			session["shipping_details"] = shipping
		}
	}
}
