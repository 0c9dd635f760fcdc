package stripesim_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

// refused names the parameters of the spec that the simulator answers with 400 and marks as
// unknown, because ignoring them would give a wrong answer. The key is a route, or * for any.
// A nested parameter is named by its last part.
var refused = map[string]string{
	// Other kinds of customer, clock and payment source.
	"*": "customer_account test_clock default_source confirmation_token " +
		// These move the dates or the number of invoices.
		"backdate_start_date billing_cycle_anchor_config billing_schedules billing_thresholds current_trial pending_invoice_item_interval",
	"POST /v1/customers":           "source",
	"POST /v1/customers/*":         "source card bank_account default_card default_bank_account default_alipay_account",
	"POST /v1/checkout/sessions":   "billing_cycle_anchor",
	"POST /v1/checkout/sessions/*": "line_items",
	"POST /v1/subscriptions":       "billing_cycle_anchor",
	// Amounts that are not a unit price times a quantity.
	"POST /v1/prices":       "custom_unit_amount tiers tiers_mode transform_quantity meter",
	"POST /v1/invoiceitems": "quantity_decimal",
	// Invoices that are revised, numbered or scheduled by the app, and previews of a change.
	"POST /v1/invoices":                "automatically_finalizes_at from_invoice number",
	"POST /v1/invoices/*":              "automatically_finalizes_at number",
	"POST /v1/invoices/*/pay":          "source",
	"POST /v1/invoices/create_preview": "invoice_items schedule schedule_details subscription_details",
	// Payments with raw payment details, or that change hands.
	"POST /v1/payment_intents":           "payment_method_data",
	"POST /v1/payment_intents/*":         "payment_method_data currency customer",
	"POST /v1/payment_intents/*/confirm": "payment_method_data amount_to_confirm",
	"POST /v1/setup_intents":             "payment_method_data",
	"POST /v1/setup_intents/*/confirm":   "payment_method_data",
	"POST /v1/charges/*":                 "customer",
	"POST /v1/refunds":                   "currency customer origin",
	// Filters on what is not kept.
	"GET /v1/balance_transactions":        "payout",
	"GET /v1/charges":                     "transfer_group",
	"GET /v1/customers/*/payment_methods": "allow_redisplay",
	"GET /v1/invoices":                    "due_date",
	"GET /v1/payment_methods":             "allow_redisplay",
	"GET /v1/products":                    "shippable url",
	"GET /v1/setup_intents":               "attach_to_self",
	"GET /v1/subscriptions":               "automatic_tax",
}

// needs is what a route must be sent beyond the parameters that the spec marks as required.
// After a space, a key may name the parameter that brings the need.
var needs = map[string]string{
	"POST /v1/checkout/sessions":                   "mode=payment&line_items[0][price]=price_pack",
	"POST /v1/checkout/sessions subscription_data": "mode=subscription&line_items[0][price]=price_pro",
	"POST /v1/checkout/sessions setup_intent_data": "mode=setup",
	"POST /v1/billing_portal/sessions":             "customer={customers}",
	"POST /v1/coupons":                             "percent_off=10",
	"POST /v1/customer_sessions":                   "customer={customers}&components[pricing_table][enabled]=true",
	"POST /v1/customers invoice_settings":          "payment_method=pm_card_visa",
	"POST /v1/invoiceitems":                        "customer={customers}&amount=100",
	"POST /v1/invoices":                            "customer={customers}",
	"POST /v1/invoices/*/pay":                      "payment_method=pm_card_visa",
	"POST /v1/invoices/create_preview":             "customer={customers}",
	"POST /v1/payment_intents":                     "payment_method=pm_card_visa",
	"POST /v1/payment_intents/*/confirm":           "payment_method=pm_card_visa",
	"POST /v1/payment_methods/*/attach":            "customer={customers}",
	"POST /v1/prices":                              "product={products}&unit_amount=100",
	"POST /v1/refunds":                             "charge={charges}",
	"POST /v1/setup_intents":                       "payment_method=pm_card_visa",
	"POST /v1/setup_intents/*/confirm":             "payment_method=pm_card_visa",
	"POST /v1/subscription_items":                  "price=price_max",
	"POST /v1/subscriptions":                       "customer={customers}&items[0][price]=price_max&default_payment_method=pm_card_visa",
	"POST /v1/subscriptions add_invoice_items":     "customer={customers}&items[0][price]=price_max&default_payment_method=pm_card_visa&add_invoice_items[0][price]=price_pack",
	"POST /v1/subscriptions/* add_invoice_items":   "add_invoice_items[0][price]=price_pack",
	"POST /v1/subscriptions/* items":               "items[0][price]=price_max",
}

// samples are the values that a made-up one cannot replace, by the end of the parameter's name.
var samples = []struct{ suffix, value string }{
	{"add_invoice_items[0][price]", "price_pack"}, {"line_items[0][price]", "price_pack"}, {"price]", "price_max"}, {"price", "price_max"},
	{"customer]", "{customers}"}, {"customer", "{customers}"}, {"product]", "{products}"}, {"product", "{products}"},
	{"subscription", "{subscriptions}"}, {"charge", "{charges}"}, {"payment_intent", "{paid}"}, {"invoice", "{invoices}"},
	{"payment_method]", "{payment_methods}"}, {"payment_method", "{payment_methods}"}, {"entitlement_feature", "{features}"},
	{"items[0][id]", "{subscription_items}"}, {"currency]", "usd"}, {"currency", "usd"}, {"_decimal]", "100.00"}, {"_decimal", "100.00"},
	{"query", "metadata['a']:'b'"}, {"starting_after", ""}, {"ending_before", ""}, {"page", ""}, {"deleted]", "false"},
	{"capture_method]", "automatic"}, {"capture_method", "automatic"}, {"mode", "payment"},
	{"payment_behavior", "allow_incomplete"},
}

// stock gives the shop one of everything, and returns the ids by the word before them in a path.
func (s *shop) stock() map[string]string {
	pack, plan := s.buy("price_pack"), s.buy("price_pro")
	customer := "customer=" + plan.Customer
	first := func(path string) string { return s.get(path).at("data.0.id").(string) }
	ids := map[string]string{
		"accounts": "acct_other", "customers": plan.Customer, "customer": plan.Customer, "subscriptions": plan.Subscription,
		"charges": pack.Charge, "paid": pack.PaymentIntent, "prices": "price_pro", "plans": "price_pro", "events": s.Events()[0].ID,
		"refunds": must(s.Refund(pack.Charge, 1)), "disputes": must(s.Dispute(plan.Charge)), "configurations": "bpc_any",
		"sessions": must(s.NewSession(stripesim.SessionParams{Prices: []string{"price_pack"}})),
		"products": first("products"), "webhook_endpoints": first("webhook_endpoints"), "invoice_payments": first("invoice_payments"),
		"payment_methods": first("payment_methods?" + customer), "subscription_items": first("subscription_items?subscription=" + plan.Subscription),
		"active_entitlements": first("entitlements/active_entitlements?" + customer), "balance_transactions": first("balance_transactions"),
		"features": s.post("entitlements/features", "lookup_key=new&name=New").id(), "coupons": s.post("coupons", "percent_off=5").id(),
		"invoices": s.post("invoices", customer).id(), "payment_intents": s.post("payment_intents", "amount=500&currency=usd").id(),
		"setup_intents": s.post("setup_intents", customer).id(),
	}
	ids["invoiceitems"] = s.post("invoiceitems", customer+"&amount=300&invoice="+ids["invoices"]).id()
	return ids
}

// prepare brings the stock into the state that a route acts on, and returns the route's path.
func (s *shop) prepare(route string, ids map[string]string) string {
	switch route {
	case "POST /v1/invoices/*/void", "POST /v1/invoices/*/mark_uncollectible":
		s.post("invoices/"+ids["invoices"]+"/finalize", "")
	case "DELETE /v1/subscription_items/*":
		s.post("subscription_items", "price=price_max&subscription="+ids["subscriptions"])
	case "GET /v1/customers/*/balance_transactions/*":
		ids["balance_transactions"] = s.post("customers/"+ids["customers"]+"/balance_transactions", "amount=1&currency=usd").id()
	}
	parts := strings.Split(strings.Fields(route)[1], "/")
	for i, part := range parts {
		if part == "*" {
			parts[i] = ids[parts[i-1]]
		}
	}
	return strings.Join(parts, "/")
}

// forms calls visit with one form for each leaf of a parameter: that leaf and what it requires.
func forms(name string, of *shape, visit func(leaf string, form url.Values)) {
	switch {
	case len(of.AnyOf) > 0:
		for _, each := range of.AnyOf {
			if len(each.Enum) != 1 || each.Enum[0] != "" {
				forms(name, each, visit)
			}
		}
	case of.Items != nil:
		forms(name+"[0]", of.Items, visit)
	case len(of.Properties) > 0:
		for _, key := range slices.Sorted(maps.Keys(of.Properties)) {
			forms(nest(name, key), of.Properties[key], func(leaf string, form url.Values) {
				for _, other := range of.Required {
					if other != key {
						maps.Copy(form, least(nest(name, other), of.Properties[other]))
					}
				}
				visit(leaf, form)
			})
		}
	case of.Type == "object":
		visit(name, url.Values{name + "[key]": {"value"}})
	default:
		visit(name, url.Values{name: {sample(name, of)}})
	}
}

// least is the first of a parameter's forms.
func least(name string, of *shape) (first url.Values) {
	forms(name, of, func(_ string, form url.Values) {
		if first == nil {
			first = form
		}
	})
	return first
}

func nest(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "[" + key + "]"
}

func sample(name string, of *shape) string {
	for _, s := range samples {
		if strings.HasSuffix(name, s.suffix) && (len(of.Enum) == 0 || slices.Contains(of.Enum, any(s.value))) && of.Type != "object" {
			return s.value
		}
	}
	switch {
	case strings.HasSuffix(name, "[interval]"):
		return "month"
	case len(of.Enum) > 0:
		return fmt.Sprint(of.Enum[len(of.Enum)-1])
	case of.Format == "unix-time":
		return fmt.Sprint(time.Now().Add(time.Hour).Unix())
	case of.Type == "boolean":
		return "true"
	case of.Type == "string":
		return "text"
	}
	return "1"
}

// complete adds what Stripe asks for in prose alone, and takes out what a leaf stands in for.
func complete(route, leaf string, form url.Values) {
	top, _, _ := strings.Cut(leaf, "[")
	for name, values := range must(url.ParseQuery(cmp.Or(needs[route+" "+top], needs[route]))) {
		if !form.Has(name) {
			form[name] = values
		}
	}
	for name := range maps.Clone(form) {
		if at := strings.Index(name, "price_data"); at >= 0 {
			data := name[:at+len("price_data")]
			if strings.Contains(data, "[") {
				data += "]"
			}
			form.Set(data+"[unit_amount]", "100")
			form.Set(data+"[product]", "{products}")
			if top == "line_items" && strings.Contains(name, "[recurring]") {
				form.Set("mode", "subscription")
			}
		}
	}
}

func TestEachParameterOfTheSpecIsTakenOrRefusedByName(t *testing.T) {
	for _, route := range stripesim.Routes() {
		op, ok := spec().operations[route]
		if !ok {
			// The first is older than the spec, and Stripe's guide to entitlements names the second.
			if route != "GET /v1/invoices/upcoming" && route != "GET /v1/customer/*/entitlements" {
				t.Errorf("%s is not in the spec", route)
			}
			continue
		}
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			tryParameters(t, route, op)
		})
	}
}

func tryParameters(t *testing.T, route string, op operation) {
	method := strings.Fields(route)[0]
	unmet := strings.Fields(refused[route])
	refusals := append(strings.Fields(refused["*"]), unmet...)
	var (
		s       *shop
		path    string
		ids     map[string]string
		unknown bool
	)
	send := func(leaf string, form url.Values) *httptest.ResponseRecorder {
		complete(route, leaf, form)
		for _, values := range form {
			if id, ok := ids[strings.Trim(values[0], "{}")]; ok && values[0][0] == '{' {
				values[0] = id
			}
		}
		return s.call(method, path, form.Encode())
	}
	try := func(leaf string, form url.Values) {
		var named []string
		for name := range form {
			parts := strings.FieldsFunc(name, func(r rune) bool { return r == '[' || r == ']' })
			named = append(named, refusedIn(parts, refusals)...)
		}
		want := http.StatusOK
		if len(named) > 0 {
			want = http.StatusBadRequest
		}
		unmet = slices.DeleteFunc(unmet, func(name string) bool { return slices.Contains(named, name) })

		var w *httptest.ResponseRecorder
		// An earlier write may have used the stock up.
		for fresh := s == nil; ; fresh = true {
			if fresh {
				s = openShop(t, stripesim.Config{})
				s.version = beforeBasil // Spares the stock its validation.
				ids = s.stock()
				path = s.prepare(route, ids)
				s.hooks.After = func(c *stripesim.Call) stripesim.Fault { unknown = c.Unknown; return stripesim.NoFault }
			}
			if leaf == "" {
				s.version = stripesim.LatestVersion
			}
			w = send(leaf, must(url.ParseQuery(form.Encode())))
			if s.version = beforeBasil; fresh || w.Code == want {
				break
			}
		}
		if w.Code != want || unknown != (len(named) > 0) {
			t.Errorf("%s: %d, unknown: %v; want %d\n%.200s", leaf, w.Code, unknown, want, w.Body)
		} else if leaf == "" {
			reply := spec().schema(op.Responses["200"].Content["application/json"].Schema).Value
			if err := reply.VisitJSON(map[string]any(decode(t, w.Body.Bytes()))); err != nil {
				t.Errorf("the reply: %s", brief(err))
			}
		}
	}

	params, bare := op.params(), url.Values{}
	for _, name := range params.Required {
		maps.Copy(bare, least(name, params.Properties[name]))
	}
	try("", bare)
	if len(params.Properties) > 0 {
		forms("", params, try)
	}
	if len(unmet) > 0 {
		t.Errorf("listed as refused, but not in the spec: %v", unmet)
	}
}

// refusedIn looks for refused names at the top of a parameter, and in the hashes that repeat a route's own.
func refusedIn(parts, refusals []string) []string {
	names := parts[:1:1]
	switch parts[0] {
	case "subscription_data", "recurring":
		names = append(names, parts[1])
	case "items":
		names = append(names, parts[2])
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(refusals, name) })
}
