package stripesim_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

const (
	charged  = " payment_intent.created charge.succeeded payment_intent.succeeded "
	invoiced = " invoice.created payment_intent.created invoice.finalized "
	paid     = " charge.succeeded payment_intent.succeeded invoice.updated invoice.paid invoice.payment_succeeded invoice_payment.paid "
	summary  = " entitlements.active_entitlement_summary.updated "
	updated  = " customer.subscription.updated "
)

func TestAGuestBuysAPackThroughStripeGo(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	client := s.client()
	session := must(client.V1CheckoutSessions.Create(t.Context(), &stripe.CheckoutSessionCreateParams{
		Mode: new("payment"), ClientReferenceID: new("user_1"), Metadata: map[string]string{"on": "session"},
		LineItems:         []*stripe.CheckoutSessionCreateLineItemParams{{Price: new("price_pack"), Quantity: new(int64(3))}},
		PaymentIntentData: &stripe.CheckoutSessionCreatePaymentIntentDataParams{Metadata: map[string]string{"on": "intent"}},
	}))
	equal(t, "SessionsOf", s.SessionsOf("user_1"), []string{session.ID})
	var p stripesim.Purchase
	s.emits(charged+"checkout.session.completed", func() { p = must(s.Pay(session.ID, stripesim.PayOptions{})) })

	session = must(client.V1CheckoutSessions.Retrieve(t.Context(), session.ID, &stripe.CheckoutSessionRetrieveParams{
		Expand: stripe.StringSlice([]string{"payment_intent.latest_charge", "line_items"}),
	}))
	equal(t, "session", []any{session.PaymentStatus, session.AmountTotal, session.Customer == nil, session.URL == ""}, "[paid 3000 true true]")
	equal(t, "the charge's metadata", session.PaymentIntent.LatestCharge.Metadata, "map[on:intent]")
	equal(t, "quantity", session.LineItems.Data[0].Quantity, 3)
	s.has(s.get("checkout/sessions?payment_intent="+p.PaymentIntent), "data.0.id", session.ID)
	state, _ := s.Session(session.ID)
	equal(t, "the truth", []any{state.Paid, len(state.Prices), state.Amount}, "[true 3 3000]")
	_, err := s.Pay(session.ID, stripesim.PayOptions{})
	equal(t, "paying twice fails", err != nil, true)
}

func TestTheBuyerAnswersWhatCheckoutAsks(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	open := s.post("checkout/sessions", "mode=payment&line_items[0][price]=price_pack&phone_number_collection[enabled]=true"+
		"&shipping_address_collection[allowed_countries][0]=US&consent_collection[terms_of_service]=required&invoice_creation[enabled]=true"+
		"&custom_fields[0][key]=team&custom_fields[0][type]=text&custom_fields[0][label][type]=custom&custom_fields[0][label][custom]=Team"+
		"&custom_fields[1][key]=size&custom_fields[1][type]=dropdown&custom_fields[1][label][type]=custom&custom_fields[1][label][custom]=Size"+
		"&custom_fields[1][dropdown][options][0][label]=Small&custom_fields[1][dropdown][options][0][value]=s")
	s.has(open, "custom_fields.0.text.value", nil, "customer_details", nil)
	must(s.Pay(open.id(), stripesim.PayOptions{}))
	s.has(s.get("checkout/sessions/"+open.id()+"?expand[]=invoice"), "custom_fields.0.text.value", "test", "custom_fields.1.dropdown.value", "s",
		"customer_details.name", "Test Buyer", "customer_details.phone", "+12025550100", "consent.terms_of_service", "accepted",
		"collected_information.shipping_details.address.country", "US", "invoice.status", "paid", "invoice.total", 1000)
}

func TestSessionsThatBringNoMoneyAtOnce(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	shows := func(p stripesim.Purchase, status, payment string) {
		t.Helper()
		s.has(s.get("checkout/sessions/"+p.Session), "status", status, "payment_status", payment)
	}
	for _, price := range []string{"price_pack", "price_pro"} {
		good, bad := s.pay(price, stripesim.PayOptions{Delayed: true}), s.pay(price, stripesim.PayOptions{Delayed: true})
		shows(good, "complete", "unpaid")
		s.do(errors.Join(s.Settle(good.Session, true), s.Settle(bad.Session, false)))
		shows(good, "complete", "paid")
		shows(bad, "complete", "unpaid")
		equal(t, "succeeded", s.last("checkout.session.async_payment_succeeded").ObjectID, good.Session)
		equal(t, "failed", s.last("checkout.session.async_payment_failed").ObjectID, bad.Session)
	}
	shows(s.pay("price_pack", stripesim.PayOptions{Free: true}), "complete", "no_payment_required")
	shows(s.pay("price_pro", stripesim.PayOptions{Free: true}), "complete", "paid")
	shows(must(s.Pay(must(s.NewSession(stripesim.SessionParams{Setup: true})), stripesim.PayOptions{})), "complete", "no_payment_required")

	left := s.pay("price_pro", stripesim.PayOptions{Incomplete: true})
	shows(left, "open", "unpaid")
	s.do(s.ExpireSession(left.Session))
	shows(left, "expired", "unpaid")
	s.has(s.get("subscriptions/"+left.Subscription+"?expand[]=latest_invoice"), "status", "incomplete_expired", "latest_invoice.status", "void")
}

func TestASubscriptionRenewsFailsAndRecovers(t *testing.T) {
	s := newShop(t, stripesim.Config{RevokePastDue: true})
	session := s.post("checkout/sessions", "mode=subscription&line_items[0][price]=price_pro&subscription_data[metadata][user]=u1")
	var p stripesim.Purchase
	s.emits("customer.created payment_method.attached customer.subscription.created invoice.created customer.updated payment_intent.created invoice.finalized"+
		paid+summary+"checkout.session.completed", func() { p = must(s.Pay(session.id(), stripesim.PayOptions{})) })
	first := s.get("invoices/" + p.Invoice)
	s.has(first, "billing_reason", "subscription_create", "period_end", first.at("period_start"), "parent.subscription_details.metadata.user", "u1")

	s.emits(updated+invoiced+paid, func() {
		s.has(s.get("invoices/"+must(s.Renew(p.Subscription, true))), "billing_reason", "subscription_cycle", "amount_paid", 2000,
			"lines.data.0.period.start", first.at("lines.data.0.period.end"))
	})
	s.emits(updated+invoiced+"charge.failed payment_intent.payment_failed invoice.updated invoice.payment_failed"+updated+summary, func() {
		must(s.Renew(p.Subscription, false))
	})
	truth := func() string {
		c := s.Customer(p.Customer)
		return fmt.Sprintln(c.Subscriptions[0].Status, len(c.Subscriptions[0].PaidPeriods), c.Entitlements)
	}
	equal(t, "after the failure", truth(), "past_due 2 []\n")
	s.emits(paid+updated+summary, func() { s.do(s.Recover(p.Subscription)) })
	equal(t, "after the recovery", truth(), "active 3 [reports api]\n")
	s.do(s.ChangePlan(p.Subscription, "price_max"))
	equal(t, "after an upgrade", truth(), "active 3 [reports api sso]\n")
	s.do(s.ChangePlan(p.Subscription, "price_year"))
	equal(t, "after a change of interval", truth(), "active 4 [reports]\n")
}

func TestAnUnpaidSubscriptionLapsesUntilItIsPaid(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	equal(t, "giving up on an active one fails", s.MarkUnpaid(p.Subscription) != nil, true)
	must(s.Renew(p.Subscription, false))
	s.emits(updated+summary, func() { s.do(s.MarkUnpaid(p.Subscription)) })
	must(s.Renew(p.Subscription, false))
	s.has(s.get("subscriptions/"+p.Subscription), "status", "unpaid")
	equal(t, "entitlements", s.Customer(p.Customer).Entitlements, "[]")
	s.emits(paid+updated+summary, func() { s.do(s.Recover(p.Subscription)) })
	s.has(s.get("subscriptions/"+p.Subscription), "status", "active")
}

func TestAPeriodAnchoredOnThe31stKeepsItsDay(t *testing.T) {
	sim := must(stripesim.New(stripesim.Config{Catalog: catalog, Now: func() time.Time { return time.Date(2028, 1, 31, 12, 0, 0, 0, time.UTC) }}))
	customer := sim.NewCustomer(stripesim.CustomerParams{})
	p := must(sim.Subscribe(customer, "price_pro", nil, stripesim.PayOptions{}))
	for _, want := range []string{"2028-02-29", "2028-03-31", "2028-04-30"} {
		equal(t, "the period's end", sim.Customer(customer).Subscriptions[0].PeriodEnd.UTC().Format(time.DateOnly), want)
		must(sim.Renew(p.Subscription, true))
	}
}

func TestAScheduledCancellationInBothBillingModes(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	for _, classic := range []bool{false, true} {
		p := s.pay("price_pro", stripesim.PayOptions{Classic: classic})
		s.emits(updated, func() { s.do(s.ScheduleCancel(p.Subscription)) })
		sub := s.get("subscriptions/" + p.Subscription)
		end := sub.at("items.data.0.current_period_end")
		s.has(sub, "status", "active", "cancel_at", end, "cancel_at_period_end", classic)
		equal(t, "a preview", s.call("POST", "invoices/create_preview", "subscription="+p.Subscription).Code, 404)
		s.emits("customer.subscription.deleted"+summary, func() { must(s.Renew(p.Subscription, true)) })
		s.has(s.get("subscriptions/"+p.Subscription), "status", "canceled", "ended_at", end)
	}
}

func TestATrialCostsNothingUntilItEnds(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	session := s.post("checkout/sessions", "mode=subscription&line_items[0][price]=price_pro&subscription_data[trial_period_days]=7")
	p := must(s.Pay(session.id(), stripesim.PayOptions{}))
	s.has(s.get("subscriptions/"+p.Subscription+"?expand[]=latest_invoice"), "status", "trialing", "latest_invoice.total", 0, "latest_invoice.status", "paid")
	s.has(s.post("subscriptions/"+p.Subscription, "trial_end=now&expand[]=latest_invoice"), "status", "active", "latest_invoice.amount_paid", 2000)
}

func TestThePreviewIsTheNextInvoice(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	sub := s.get("subscriptions/" + p.Subscription)
	length := sub.at("items.data.0.current_period_end").(int64) - sub.at("items.data.0.current_period_start").(int64)
	s.wait(time.Duration(length/2-1000) * time.Second) // Just short of halfway, since the story began some minutes ago.
	s.post("subscriptions/"+p.Subscription, fmt.Sprint("add_invoice_items[0][price]=price_pack&items[0][price]=price_max&items[0][id]=", sub.at("items.data.0.id")))
	var preview object
	s.emits("", func() { preview = s.post("invoices/create_preview", "customer="+p.Customer) })
	amounts := []any{"lines.data.0.amount", 1000, "lines.data.1.amount", -1000, "lines.data.2.amount", 2500, "lines.data.3.amount", 5000, "total", 7500}
	s.has(preview, amounts...)
	s.has(s.get("invoices/upcoming?subscription="+p.Subscription), amounts...)
	s.has(s.get("invoices/"+must(s.Renew(p.Subscription, true))), append(amounts, "lines.data.3.period", preview.at("lines.data.3.period"))...)
}

func TestPausedCollectionLeavesTheStatus(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	for behavior, want := range map[string]string{"keep_as_draft": "draft", "mark_uncollectible": "uncollectible", "void": "void"} {
		id := s.buy("price_pro").Subscription
		s.emits(updated, func() { s.post("subscriptions/"+id, "pause_collection[behavior]="+behavior) })
		must(s.Renew(id, true))
		s.has(s.get("subscriptions/"+id+"?expand[]=latest_invoice"), "status", "active", "latest_invoice.status", want)
	}
}

func TestAnInvoiceByHand(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	customer := s.post("customers", "balance=-300").id()
	id := s.post("invoices", "customer="+customer).id()
	var item string
	for range 12 {
		item = s.post("invoiceitems", "amount=100&currency=usd&customer="+customer+"&invoice="+id).id()
	}
	s.ok("DELETE", "invoiceitems/"+item, "")
	s.has(s.post("invoices/"+id+"/finalize", ""), "amount_due", 800, "lines.data.#", 10, "lines.has_more", true)
	s.has(s.get("invoices/"+id+"/lines?limit=100"), "data.#", 11)
	s.has(s.get("customers/"+customer), "balance", 0)
	s.emits("invoice.updated payment_intent.canceled invoice.paid", func() { s.post("invoices/"+id+"/pay", "paid_out_of_band=true") })
	equal(t, "deleting it", s.call("DELETE", "invoices/"+id, "").Code, 400)

	s.ok("DELETE", "invoices/"+s.post("invoices", "customer="+customer).id(), "")
	s.has(s.get("invoices?customer="+customer), "data.#", 1)
}

func TestRefundsAddUpAndCanFail(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pack")
	var first string
	events := s.emits("refund.created charge.refunded", func() { first = must(s.Refund(p.Charge, 300)) })
	s.has(decode(t, events[1].Body("")), "data.object.amount_refunded", 300, "data.object.refunded", false, "data.object.refunds", absent,
		"data.previous_attributes.amount_refunded", 0)
	must(s.Refund(p.Charge, 0))
	s.has(s.get("charges/"+p.Charge), "amount_refunded", 1000, "refunded", true)
	s.emits("refund.updated charge.refund.updated refund.failed", func() { s.do(s.FailRefund(first)) })
	s.has(s.get("refunds?charge="+p.Charge), "data.0.amount", 700, "data.1.status", "failed", "data.1.livemode", absent)
	state, _ := s.Session(p.Session)
	equal(t, "refunded", state.Refunded, 700)
}

func TestADisputeBlocksRefundsUnlessWon(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	for status, events := range map[string]string{"won": "charge.dispute.closed charge.dispute.funds_reinstated", "lost": "charge.dispute.closed"} {
		p := s.buy("price_pack")
		must(s.Refund(p.Charge, 100))
		var id string
		s.emits("charge.dispute.created charge.dispute.funds_withdrawn", func() { id = must(s.Dispute(p.Charge)) })
		s.has(s.get("disputes/"+id), "amount", 900, "payment_intent", p.PaymentIntent, "customer", absent)
		s.has(decode(t, s.call("POST", "refunds", "charge="+p.Charge).Body.Bytes()), "error.code", "charge_disputed")
		s.emits(events, func() { s.do(s.CloseDispute(id, status == "won")) })
		state, _ := s.Session(p.Session)
		_, err := s.Refund(p.Charge, 0)
		equal(t, "the dispute, and whether a refund works", []any{state.Dispute, err == nil}, []any{status, status == "won"})
	}
}
