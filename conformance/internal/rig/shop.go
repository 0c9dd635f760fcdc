package rig

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/stripesim"
)

// Another product that sells through the same Stripe account.
var (
	foreignPack = stripesim.Price{ID: "price_1OtherProductPack", Name: "Another product", Amount: 700}
	foreignPlan = stripesim.Price{ID: "price_1OtherProductPlan", Name: "Another service", Amount: 900, Interval: "month"}
)

// An Order is something that the account has bought, or tried to.
type Order struct {
	stripesim.Purchase
	item  config.Item
	price string // as Stripe has it, which differs if the app makes its prices up
}

// Buy takes the account through Checkout: the app's own, if it has one.
func (t *Trial) Buy(item config.Item, how ...stripesim.PayOptions) Order {
	earlier := t.fresh()
	t.SignUp()
	pay := append(how, stripesim.PayOptions{})[0]
	ordinary := pay == stripesim.PayOptions{PeriodsAgo: pay.PeriodsAgo} && len(t.orders) == 0
	pay.Email = t.email
	order := Order{item: item, price: item.Price}
	var err error

	// An app's Checkout may well refuse one whom it takes for a subscriber, so then Stripe makes the subscription.
	subscribed := slices.DeleteFunc(t.subscriptions(), func(s stripesim.SubscriptionState) bool {
		return s.Status == "incomplete" || s.Status == "canceled" && t.synced
	})
	if item.Interval != "" && len(subscribed) > 0 && t.r.Config.Actions.Checkout != nil {
		order.Purchase, err = t.r.sim.Subscribe(t.customer(), item.Price, subscribed[0].Metadata, pay)
	} else {
		session := t.checkout(item)
		if pay.Delayed && session.CardOnly {
			t.Skip("the app's Checkout takes no payment method that settles later")
		}
		if len(session.Prices) != 1 || (session.Mode == "subscription") != (item.Interval != "") {
			t.Skip("actions.checkout for %s made a session in %s mode with the prices %v", item.Price, session.Mode, session.Prices)
		}
		order.price = session.Prices[0]
		order.Purchase, err = t.r.sim.Pay(session.ID, pay)
		t.sessions = append(t.sessions, session.ID)
	}
	t.must(err)
	t.join(order.Purchase)
	if ordinary {
		t.skipIgnored(item, without(t.fresh(), earlier))
	}
	t.orders = append(t.orders, order)
	t.tell(&report.Step{From: report.Buyer, Text: describe(item, pay)})
	return order
}

func describe(item config.Item, pay stripesim.PayOptions) string {
	switch {
	case pay.Incomplete:
		return "starts to subscribe to " + item.Price + ", and abandons the payment"
	case item.Interval != "":
		return "subscribes to " + item.Price
	case pay.Delayed:
		return "orders " + item.Price + " with a payment that settles later"
	case pay.Free:
		return "gets " + item.Price + " free, with a coupon"
	}
	return "pays for " + item.Price
}

func (t *Trial) join(p stripesim.Purchase) {
	if p.Customer != "" && !slices.Contains(t.customers, p.Customer) {
		t.customers = append(t.customers, p.Customer)
	}
	t.mentions(p.Session, p.Customer, p.Subscription, p.Invoice, p.PaymentIntent, p.Charge)
}

func (t *Trial) checkout(item config.Item) stripesim.SessionState {
	var id string
	if action := t.r.Config.Actions.Checkout; action == nil {
		id = t.session(t.ourSession(item))
	} else {
		t.adopt()
		_, err := t.act(action, itemVars(item))
		t.must(err)
		made := t.adopt()
		if len(made) == 0 {
			t.Skip("actions.checkout created no new Checkout Session at STRIPE_API_BASE")
		}
		id = made[len(made)-1]
	}
	session, _ := t.r.sim.Session(id)
	return session
}

func (t *Trial) ourSession(item config.Item) stripesim.SessionParams {
	return stripesim.SessionParams{
		Customer: t.customer(), Email: t.email, Reference: t.id, Prices: []string{item.Price},
		Metadata: map[string]string{"account": t.id, "price": item.Price},
	}
}

func (t *Trial) session(params stripesim.SessionParams) string {
	if params.Customer != "" {
		params.Email = ""
	}
	id, err := t.r.sim.NewSession(params)
	t.must(err)
	return id
}

// complete pays a session that must have no effect on the account.
func (t *Trial) complete(params stripesim.SessionParams) {
	p, err := t.r.sim.Pay(t.session(params), stripesim.PayOptions{Email: params.Email})
	t.must(err)
	t.strangers = append(t.strangers, p.Session)
	if p.Customer != "" {
		t.strangers = append(t.strangers, p.Customer)
	}
	t.mentions(p.Session, p.Customer)
}

// SaveCard completes a setup-mode session, made while looking at an item.
func (t *Trial) SaveCard(item config.Item) {
	t.SignUp()
	params := t.ourSession(item)
	params.Setup, params.Prices = true, nil
	t.complete(params)
	t.tell(&report.Step{From: report.Buyer, Text: "saves a card in a setup-mode session, and pays nothing"})
}

// SellToStranger makes another product sell to somebody whom the app has never heard of.
func (t *Trial) SellToStranger(recurring bool) {
	t.SignUp()
	price := foreignPack
	if recurring {
		price = foreignPlan
	}
	t.complete(stripesim.SessionParams{Email: "stranger-" + uuid.NewString()[:8] + "@example.org", Prices: []string{price.ID}})
	t.Note("another product on the same Stripe account sells %s to a stranger", price.ID)
}

// SellToNamesake makes another product sell to a customer of its own, who has the account's e-mail address.
func (t *Trial) SellToNamesake() {
	t.SignUp()
	t.complete(stripesim.SessionParams{Email: t.email, Prices: []string{foreignPack.ID}})
	t.Note("another product on the same Stripe account sells %s to a new customer with this user's e-mail address", foreignPack.ID)
}

// BuyElsewhere makes a purchase that names the account, in the other mode or on a connected account.
func (t *Trial) BuyElsewhere(item config.Item, otherMode bool) {
	t.SignUp()
	params, where := t.ourSession(item), "in the other mode"
	params.Customer, params.OtherMode = "", otherMode
	if !otherMode {
		params.Account, where = "acct_1ConnectedAccount", "on a connected account"
	}
	t.complete(params)
	t.Note("a purchase of %s that names this user is made %s", item.Price, where)
}

// happens tells a change at Stripe, or ends the story if the simulator refused it.
func (t *Trial) happens(err error, format string, args ...any) {
	t.must(err)
	t.synced = false
	t.Note(format, args...)
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

// Clear settles a delayed payment.
func (t *Trial) Clear(o Order, paid bool) {
	t.happens(t.r.sim.Settle(o.Session, paid), "the payment %s", either(paid, "succeeds", "fails"))
}

// Renew moves a subscription to its next period.
func (t *Trial) Renew(o Order, paid bool) {
	_, err := t.r.sim.Renew(o.Subscription, paid)
	t.happens(err, "the period ends, and the renewal %s", either(paid, "is paid", "payment fails"))
}

// Lapse lets the period end of a subscription whose cancellation is scheduled.
func (t *Trial) Lapse(o Order) {
	_, err := t.r.sim.Renew(o.Subscription, true)
	t.happens(err, "the period ends, and the subscription with it")
}

// GiveUp has Stripe stop retrying a failed renewal, and mark the subscription unpaid.
func (t *Trial) GiveUp(o Order) {
	t.happens(t.r.sim.MarkUnpaid(o.Subscription), "Stripe gives up on the payment, and marks the subscription unpaid")
}

// Recover pays the renewal that had failed.
func (t *Trial) Recover(o Order) {
	t.happens(t.r.sim.Recover(o.Subscription), "the failed renewal is paid")
}

// ChangePlan moves a subscription to another plan, without proration.
func (t *Trial) ChangePlan(o Order, to config.Item) {
	t.happens(t.r.sim.ChangePlan(o.Subscription, to.Price), "the subscription changes to %s", to.Price)
	t.planChanges = append(t.planChanges, to.Credits-o.item.Credits)
}

// ScheduleCancel cancels at the end of the period, as the customer portal does.
func (t *Trial) ScheduleCancel(o Order) {
	t.happens(t.r.sim.ScheduleCancel(o.Subscription), "the subscription is set to end with its period")
}

// Cancel ends a subscription now.
func (t *Trial) Cancel(o Order) {
	t.happens(t.r.sim.Cancel(o.Subscription), "the subscription to %s ends", o.item.Price)
}

// DeleteCustomer deletes the account's customer, which ends its subscriptions.
func (t *Trial) DeleteCustomer() {
	t.happens(t.r.sim.DeleteCustomer(t.customer()), "the customer is deleted, which ends the subscription")
	t.deleted = true
}

// Refund gives back a percentage of what was paid, or with 100 all that is left.
func (t *Trial) Refund(o Order, percent int64) {
	session, _ := t.r.sim.Session(o.Session)
	amount := session.Amount - session.Refunded
	if percent < 100 {
		amount = max(session.Amount*percent/100, 1)
	}
	_, err := t.r.sim.Refund(o.Charge, amount)
	t.happens(err, "%d of the %d paid is refunded", amount, session.Amount)
}

// Dispute opens a dispute, and returns what closes it.
func (t *Trial) Dispute(o Order) (end func(won bool)) {
	id, err := t.r.sim.Dispute(o.Charge)
	t.happens(err, "the payment is disputed")
	return func(won bool) {
		t.happens(t.r.sim.CloseDispute(id, won), "the dispute is %s", either(won, "won", "lost"))
	}
}

// Entitle adds made-up features until the customer has n in all, and at least one made up.
func (t *Trial) Entitle(n int) {
	var keys []string
	for i := range max(n-len(t.orders[0].item.Features), 1) {
		keys = append(keys, fmt.Sprintf("extra_%03d", i+1))
	}
	t.must(t.r.sim.SetExtraFeatures(t.customer(), keys))
	t.Note("the customer now has %d entitlements", len(t.r.sim.Customer(t.customer()).Entitlements))
}

// StopClock gives all the customer's events the same `created`, until the function that it returns is called.
func (t *Trial) StopClock() (start func()) {
	customer := t.customer()
	if customer == "" {
		return func() {}
	}
	t.Note("what follows happens within one second")
	t.r.sim.Tie(customer, true)
	return func() { t.r.sim.Tie(customer, false) }
}

// ExpireKeys lets a day pass for the idempotency keys of the trial's remote calls.
func (t *Trial) ExpireKeys() {
	t.r.mu.Lock()
	keys := slices.Clone(t.keys)
	t.r.mu.Unlock()
	if len(keys) > 0 {
		t.r.sim.ExpireKeys(keys...)
	}
	t.Note("a day passes, and the idempotency keys expire")
}
