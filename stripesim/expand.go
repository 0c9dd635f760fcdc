package stripesim

import (
	"slices"
	"strings"
)

const maxExpandDepth = 4

func (r *request) expansions(isList bool) [][]string {
	var paths [][]string
	for _, text := range r.strings("expand") {
		path := strings.Split(text, ".")
		if len(path) > maxExpandDepth {
			r.fail(invalid("expand", "You cannot expand more than %d levels of a property. Property: %s", maxExpandDepth, text).coded("property_expansion_max_depth"))
		}
		if isList && path[0] != "data" && text != "total_count" {
			r.fail(invalid("expand", "This property cannot be expanded (%s). You may want to try expanding 'data.%[1]s' instead.", text))
		}
		paths = append(paths, path)
	}
	return paths
}

// expand replaces the links along a path with their objects. It passes over a field that the
// simulator does not render, since Stripe may have it, and reports false for plain values.
func (r *request) expand(f fields, path []string) bool {
	if len(path) == 0 {
		return true
	}
	value, present := f[path[0]]
	if id, ok := value.(link); ok {
		value = r.follow(string(id))
		f[path[0]] = value
	} else if !present {
		if value = r.include(f, path[0]); value != nil {
			f[path[0]] = value
		}
	}
	switch value := value.(type) {
	case fields:
		return r.expand(value, path[1:])
	case []fields:
		return !slices.ContainsFunc(value, func(each fields) bool { return !r.expand(each, path[1:]) })
	}
	return value == nil
}

func (r *request) follow(id string) any {
	r.mu.Lock()
	o := r.objects[id]
	if o != nil {
		o = r.read(o)
	}
	r.mu.Unlock()
	if o == nil {
		return nil
	}
	return r.show(o)
}

// include renders what its parent carries only on request.
func (r *request) include(parent fields, name string) any {
	switch {
	case name == "breakdown":
		return fields{"discounts": empty, "taxes": empty}
	case parent["object"] == lineItemKind.name && (name == "discounts" || name == "taxes"):
		return empty
	}
	id, _ := parent["id"].(string)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch o := r.objects[id].(type) {
	case *session:
		if name == "line_items" {
			return embedded(o.items, "/v1/checkout/sessions/"+id+"/line_items", r.version)
		}
	case *invoice:
		if name == "payments" {
			return embedded(having[*invoicePayment](r.Sim, o.scope, "invoice", id), "/v1/invoice_payments", r.version)
		}
		if name == "confirmation_secret" && o.payment != nil {
			return fields{"type": "payment_intent", "client_secret": clientSecret(o.payment.intent.id)}
		}
	case *charge:
		if name == "refunds" {
			return o.refundList(r.version)
		}
	case *customer:
		switch name {
		case "subscriptions":
			current := slices.DeleteFunc(having[*subscription](r.Sim, o.scope, "customer", id), (*subscription).ended)
			slices.Reverse(current)
			return embedded(current, "/v1/customers/"+id+"/subscriptions", r.version)
		case "sources":
			return embedded[object](nil, "/v1/customers/"+id+"/sources", r.version)
		case "tax_ids":
			return embedded(having[*taxID](r.Sim, o.scope, "customer", id), "/v1/customers/"+id+"/tax_ids", r.version)
		case "tax":
			return null("ip_address location").with(fields{"automatic_tax": "not_collecting", "provider": "stripe"})
		case "invoice_credit_balance":
			return choose(o.currency == "", fields{}, fields{o.currency: -o.balance})
		}
	}
	return nil
}
