package stripesim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

func TestExpandReachesEveryFieldThatTheSpecAllows(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	ids := s.stock()
	plan := s.buy("price_pro")
	for _, path := range []string{
		"customers/" + plan.Customer, "checkout/sessions/" + plan.Session, "subscriptions/" + plan.Subscription, "invoices/" + plan.Invoice,
		"payment_intents/" + plan.PaymentIntent, "charges/" + ids["charges"], "refunds/" + ids["refunds"], "disputes/" + ids["disputes"],
		"prices/price_pro", "products/" + ids["products"], "invoice_payments/" + ids["invoice_payments"], "invoiceitems/" + ids["invoiceitems"],
		"payment_methods/" + ids["payment_methods"], "subscription_items/" + ids["subscription_items"], "setup_intents/" + ids["setup_intents"],
		"entitlements/active_entitlements/" + ids["active_entitlements"], "balance_transactions/" + ids["balance_transactions"],
	} {
		plain := s.get(path)
		for _, field := range spec().shapes[plain["object"].(string)].Expandable {
			if id, ok := plain[field].(string); ok {
				s.has(s.get(path+"?expand[]="+field), field+".id", id)
			} else {
				s.get(path + "?expand[]=" + field)
			}
		}
	}
}

func TestExpandPathsThatAppsUse(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	must(s.Refund(p.Charge, 100))
	for _, c := range []struct {
		path, expand, field string
		want                any
	}{
		{"checkout/sessions/" + p.Session, "line_items.data.price.product", "line_items.data.0.price.product.name", "pro"},
		{"checkout/sessions/" + p.Session, "line_items.data.discounts", "line_items.data.0.discounts.#", 0},
		{"checkout/sessions/" + p.Session, "total_details.breakdown", "total_details.breakdown.discounts.#", 0},
		{"checkout/sessions/" + p.Session, "subscription.default_payment_method", "subscription.default_payment_method.card.last4", "4242"},
		{"subscriptions", "data.items.data.price", "data.0.items.data.0.price.id", "price_pro"},
		{"subscriptions/" + p.Subscription, "plan.product", "plan.product.name", "pro"},
		{"subscriptions/" + p.Subscription, "latest_invoice.confirmation_secret", "latest_invoice.confirmation_secret.type", "payment_intent"},
		{"invoices/" + p.Invoice, "payments.data.payment.payment_intent", "payments.data.0.payment.payment_intent.id", p.PaymentIntent},
		{"invoices/" + p.Invoice, "parent.subscription_details.subscription", "parent.subscription_details.subscription.status", "active"},
		{"payment_intents/" + p.PaymentIntent, "latest_charge.balance_transaction", "latest_charge.balance_transaction.fee", 88},
		{"charges/" + p.Charge, "refunds.data.balance_transaction", "refunds.data.0.amount", 100},
		{"customers/" + p.Customer, "subscriptions", "subscriptions.data.0.id", p.Subscription},
		{"customers/" + p.Customer, "tax", "tax.automatic_tax", "not_collecting"},
		{"customers/" + p.Customer, "invoice_credit_balance", "invoice_credit_balance.usd", 0},
	} {
		s.has(s.get(c.path+"?expand[0]="+c.expand), c.field, c.want)
	}
	s.has(s.get("checkout/sessions/"+p.Session), "line_items", absent, "customer", p.Customer)
}

func TestMistakesGetStripesErrorsAndChangeNothing(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	const pack = "mode=payment&line_items[0][price]=price_pack"
	const inline = "mode=payment&line_items[0][price_data][currency]=usd&line_items[0][price_data][product_data][name]=x&line_items[0][price_data]"
	var unknown bool
	s.hooks.After = func(c *stripesim.Call) stripesim.Fault { unknown = c.Unknown; return stripesim.NoFault }
	for _, c := range []struct{ request, want string }{
		{"GET customers/cus_none", "404 resource_missing id"},
		{"GET subscriptions?customer=cus_none", "400 resource_missing customer"},
		{"GET subscriptions?status=gone", "400 status"},
		{"GET customers?limit=101", "400 parameter_invalid_integer limit"},
		{"GET customers?limit=0", "400 parameter_invalid_integer limit"},
		{"GET customers?starting_after=cus_none", "400 resource_missing starting_after"},
		{"GET customers?starting_after=a&ending_before=b", "400 ending_before"},
		{"GET customers?expand[]=address", "400 expand"},
		{"GET customers/" + p.Customer + "?expand[]=email", "400 expand"},
		{"GET customers/" + p.Customer + "?expand[]=a.b.c.d.e", "400 property_expansion_max_depth expand"},
		{"GET customers/search?query=email", "400 query"},
		{"GET entitlements/active_entitlements", "400 parameter_missing customer"},
		{"POST customers email=%zz", "400"},
		{"POST customers email[a]=b", "400 email"},
		{"POST customers metadata[a]=" + strings.Repeat("x", 501), "400 metadata[a]"},
		{"POST checkout/sessions mode=payment", "400 parameter_missing line_items"},
		{"POST checkout/sessions mode=payment&line_items[0][price]=price_pro", "400 line_items"},
		{"POST checkout/sessions mode=subscription&line_items[0][price]=price_pack", "400 line_items"},
		{"POST checkout/sessions mode=payment&line_items[0][price]=price_none", "400 resource_missing line_items[0][price]"},
		{"POST checkout/sessions " + pack + "&subscription_data[description]=x", "400 subscription_data"},
		{"POST checkout/sessions " + pack + "&customer_email=a@example.com&customer=" + p.Customer, "400 customer_email"},
		{"POST checkout/sessions " + pack + "&client_reference_id=" + strings.Repeat("x", 201), "400 client_reference_id"},
		{"POST checkout/sessions " + pack + "&expires_at=" + fmt.Sprint(time.Now().Unix()+600), "400 expires_at"},
		{"POST checkout/sessions " + pack + "&expires_at=" + fmt.Sprint(time.Now().Unix()+25*3600), "400 expires_at"},
		{"POST refunds amount=2001&charge=" + p.Charge, "400 amount"},
		{"POST entitlements/features name=x&lookup_key=" + strings.Repeat("k", 81), "400 lookup_key"},

		// Gaps of the simulator, which the suite must not hold against an app.
		{"GET quotes", "404 (unknown)"},
		{"GET coupons/LAUNCH", "404 resource_missing id (unknown)"},
		{"POST customers nickname=x", "400 parameter_unknown nickname (unknown)"},
		{"POST checkout/sessions " + pack + "&payment_intent_data[capture_method]=manual", "400 parameter_unknown payment_intent_data[capture_method] (unknown)"},
		{"POST checkout/sessions " + inline + "[unit_amount_decimal]=0.5", "400 parameter_unknown line_items[0][price_data][unit_amount_decimal] (unknown)"},
	} {
		s.emits("", func() {
			words := append(strings.Fields(c.request), "")
			w := s.call(words[0], words[1], words[2])
			e := decode(t, w.Body.Bytes())
			got := strings.ReplaceAll(fmt.Sprintln(w.Code, e.at("error.code"), e.at("error.param")), absent, "")
			if unknown {
				got += "(unknown)"
			}
			equal(t, c.request[:min(len(c.request), 90)], strings.Join(strings.Fields(got), " "), c.want)
		})
	}
	equal(t, "a bad version", s.call("GET", "customers", "", "Stripe-Version", "latest").Code, 400)
	equal(t, "a huge body", s.call("POST", "customers", strings.Repeat("x", 16<<20+1)).Code, 413)
}

func TestOnlyItsOwnKeyIsTaken(t *testing.T) {
	s := newShop(t, stripesim.Config{APIKey: "sk_live_ours"})
	address := s.listen()
	for key, want := range map[string]int{"sk_live_ours": 0, "rk_live_ours": 0, "sk_test_ours": 401, "sk_live_other": 401} {
		c, err := newClient(key, address, 0).V1Customers.Create(t.Context(), nil)
		if equal(t, key, statusOf(err), want); err == nil {
			equal(t, "livemode", c.Livemode, true)
		}
	}
}

func statusOf(err error) int {
	if e, ok := errors.AsType[*stripe.Error](err); ok {
		return e.HTTPStatusCode
	} else if err != nil {
		return -1
	}
	return 0
}

func TestNewRefusesABadConfig(t *testing.T) {
	for want, c := range map[string]stripesim.Config{
		"must start with sk_test_": {APIKey: "pk_test_x"},
		"not a Stripe API version": {APIVersion: "2025-03-31"},
		"in the catalog twice":     {Catalog: []stripesim.Price{{ID: "a"}, {ID: "a"}}},
		"not one of day":           {Catalog: []stripesim.Price{{ID: "a", Interval: "monthly"}}},
		"amount of a":              {Catalog: []stripesim.Price{{ID: "a", Amount: -1}}},
	} {
		if _, err := stripesim.New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestASeedFixesTheIDs(t *testing.T) {
	buy := func(seed uint64) stripesim.Purchase { return newShop(t, stripesim.Config{Seed: seed}).buy("price_pro") }
	if first := buy(7); first != buy(7) || first == buy(8) {
		t.Error("ids do not follow the seed")
	}
}

func TestListsAnswerForADeletedCustomer(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	s.emits("customer.subscription.deleted entitlements.active_entitlement_summary.updated customer.deleted", func() { s.do(s.DeleteCustomer(p.Customer)) })
	equal(t, "the customer", s.get("customers/"+p.Customer), object{"id": p.Customer, "object": "customer", "deleted": true})
	for path, want := range map[string]int{
		"subscriptions?customer=*": 0, "subscriptions?status=all&customer=*": 1, "entitlements/active_entitlements?customer=*": 0,
		"invoices?customer=*": 1, "charges?customer=*": 1, "payment_intents?customer=*": 1, "checkout/sessions?customer=*": 1,
		"invoiceitems?customer=*": 0, "setup_intents?customer=*": 0, "customers/*/balance_transactions": 0, "customers/*/subscriptions": 0,
		"customers/*/tax_ids": 0, "customers/*/payment_methods?type=sepa_debit": 0, "customer/*/entitlements": 0, "customers": 0,
	} {
		equal(t, path, s.get(strings.Replace(path, "*", p.Customer, 1)).at("data.#"), want)
	}
	equal(t, "an update", s.call("POST", "customers/"+p.Customer, "name=x").Code, 404)
}

func TestSearch(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	for i := range 12 {
		s.NewCustomer(stripesim.CustomerParams{Email: fmt.Sprintf("u%d@example.com", i), Metadata: map[string]string{"team": fmt.Sprint("it's ", i%3)}})
	}
	client := s.client()
	for query, want := range map[string]int{
		`email:"U3@example.com"`: 1, `email~"example"`: 12, `metadata['team']:'it\'s 1'`: 4, `-metadata["team"]:"it's 1"`: 8,
		`email:"u0@example.com" OR email:"u1@example.com"`: 2, `email:"u0@example.com" AND metadata["team"]:"it's 1"`: 0, `created>0`: 12, `name:null`: 12,
	} {
		found := all(t, client.V1Customers.Search(t.Context(), &stripe.CustomerSearchParams{SearchParams: stripe.SearchParams{Query: query}}).All(t.Context()))
		equal(t, query, len(found), want)
	}
}

func TestEntitlementsStopAtTenInEventsAndPageInLists(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	customer := s.NewCustomer(stripesim.CustomerParams{})
	var keys, listed []string
	for i := range 101 {
		keys = append(keys, fmt.Sprint("feature_", i))
	}
	events := s.emits("entitlements.active_entitlement_summary.updated", func() { s.do(s.SetExtraFeatures(customer, keys)) })
	e := decode(t, events[0].Body(""))
	s.has(e, "data.object.id", absent, "data.object.entitlements.data.#", 10, "data.object.entitlements.has_more", true,
		"data.previous_attributes.entitlements.data.#", 0)
	s.has(s.get(e.at("data.object.entitlements.url").(string)+"?limit=100"), "data.#", 100, "has_more", true)
	list := s.client().V1EntitlementsActiveEntitlements.List(t.Context(), &stripe.EntitlementsActiveEntitlementListParams{Customer: &customer})
	for _, each := range all(t, list.All(t.Context())) {
		listed = append(listed, each.LookupKey)
	}
	equal(t, "listed", listed, keys)
}

func TestOtherAccountsAndModesAreOutOfSight(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	theirs := must(s.Pay(must(s.NewSession(stripesim.SessionParams{Prices: []string{"price_pack"}, Account: "acct_theirs"})), stripesim.PayOptions{}))
	s.has(decode(t, s.last("checkout.session.completed").Body("")), "account", "acct_theirs", "livemode", false)
	live := must(s.Pay(must(s.NewSession(stripesim.SessionParams{Prices: []string{"price_pack"}, OtherMode: true})), stripesim.PayOptions{}))
	s.has(decode(t, s.last("checkout.session.completed").Body("")), "account", absent, "livemode", true)

	s.has(s.get("charges"), "data.#", 0)
	equal(t, "the other mode", s.call("GET", "charges/"+live.Charge, "").Code, 404)
	equal(t, "another account", s.call("GET", "charges/"+theirs.Charge, "").Code, 404)
	equal(t, "with its header", s.call("GET", "charges/"+theirs.Charge, "", "Stripe-Account", "acct_theirs").Code, 200)
}
