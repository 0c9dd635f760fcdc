package stripesim

import (
	"cmp"
	"slices"
)

const maxSubscriptionItems = 20

func noDefaultMethod() *apiError {
	return invalid("", "This customer has no attached payment source or default payment method.").coded("resource_missing")
}

func listSubscriptions(r *request) any {
	w := r.filters("collection_method")
	w["customer"] = r.listedCustomer()
	status := r.oneOf("status", "", "active", "all", "canceled", "ended", "incomplete", "incomplete_expired", "past_due", "paused", "trialing", "unpaid")
	priceID, starts, ends := cmp.Or(r.str("price"), r.str("plan")), r.span("current_period_start"), r.span("current_period_end")
	return list(r, w, func(sub *subscription) bool {
		listed := status == "all" || status == sub.status || status == "ended" && sub.ended() || status == "" && sub.status != "canceled"
		return listed && starts.holds(sub.period.from) && ends.holds(sub.period.to) &&
			(priceID == "" || slices.ContainsFunc(sub.items, func(i *subscriptionItem) bool { return i.price.id == priceID }))
	})
}

// readOrder reads what the subscription route and a session's subscription_data share.
func (r *request) readOrder(p params) order {
	p.lacks("billing_cycle_anchor", "billing_cycle_anchor_config", "pending_invoice_item_interval")
	o := order{metadata: p.metadata(nil), description: p.str("description"), trial: p.integer("trial_period_days", 0, 0, 730) * day}
	if p.str("trial_end") != "now" {
		o.trial = cmp.Or(p.integer("trial_end", r.now(), r.now()+1, maxTime)-r.now(), o.trial)
	}
	o.Classic = p.hash("billing_mode").oneOf("type", "flexible", "classic") == "classic"
	return o
}

// checkPlans refuses prices that one subscription cannot hold together.
func checkPlans(prices []*price, param string) error {
	if len(prices) == 0 || len(prices) > maxSubscriptionItems {
		return invalid(param, "A subscription needs from 1 to %d recurring prices.", maxSubscriptionItems)
	}
	for i, p := range prices {
		switch {
		case !p.recurring():
			return invalid(param, "The price %s is not recurring.", p.id)
		case p.cadence != prices[0].cadence || p.currency != prices[0].currency:
			return invalid(param, "The prices of one subscription must share their interval and currency.")
		case slices.ContainsFunc(prices[:i], func(earlier *price) bool { return earlier.id == p.id }):
			return invalid(param, "A subscription cannot have the price %s twice.", p.id)
		}
	}
	return nil
}

func createSubscription(r *request) any {
	r.require("customer", "items")
	buyer, o := r.buyer(), r.readOrder(r.params)
	o.items, o.sent = r.readItems("items"), r.sendsInvoices(false)
	if o.atPeriodEnd = r.flag("cancel_at_period_end", false) || r.cancelsWithPeriod(); !o.atPeriodEnd {
		o.cancelAt = r.timestamp("cancel_at", 0)
	}
	extras := r.readExtras()
	method := r.method(r.params, "default_payment_method", buyer)
	behavior := r.oneOf("payment_behavior", "allow_incomplete", "default_incomplete", "error_if_incomplete")
	if !r.ok() {
		return nil
	}
	r.fail(checkPlans(pricesOf(o.items), "items"))
	owed := sum(extras)+choose(o.trial == 0, sum(o.items), 0)+r.customerOf(buyer).balance > 0
	o.items = append(o.items, extras...)
	result := untried
	switch charged := cmp.Or(method, r.defaultMethod(buyer, nil)); {
	case o.sent || behavior == "default_incomplete":
	case charged == nil && owed:
		r.fail(noDefaultMethod())
	case charged == nil:
	case charged.declines && owed && behavior == "error_if_incomplete":
		r.fail(cardDeclined())
	default:
		result = choose(charged.declines, declined, succeeded)
	}
	if !r.ok() {
		return nil
	}
	for _, item := range o.items {
		r.keepPrice(item.price)
	}
	return r.subscribe(buyer, o, method, result)
}

// readExtras reads the one-time prices that go on a subscription's next invoice.
func (r *request) readExtras() []*lineItem {
	extras := r.readItems("add_invoice_items")
	if r.ok() && slices.ContainsFunc(pricesOf(extras), (*price).recurring) {
		r.fail(invalid("add_invoice_items", "add_invoice_items takes only one-time prices."))
	}
	return extras
}

func getCustomerSubscription(r *request, c *customer) any { return belonging[*subscription](r, c) }

func updateSubscription(r *request, sub *subscription) any {
	next := *sub
	next.metadata, next.description, next.sent = r.metadata(sub.metadata), r.text("description", sub.description), r.sendsInvoices(sub.sent)
	if r.given("default_payment_method") {
		next.method = idOf(r.method(r.params, "default_payment_method", &sub.base))
	}
	if r.given("pause_collection") {
		next.pause = r.hash("pause_collection").oneOf("behavior", "", "keep_as_draft", "mark_uncollectible", "void")
	}
	r.readCancellation(&next)
	for _, item := range r.hashes("items") {
		r.changeItem(&next, item.str("id"), item, item.flag("deleted", false))
	}
	anchor, key := r.params, "billing_cycle_anchor"
	if r.nested(key) { // Newer versions take a hash.
		anchor, key = r.hash(key), "type"
	}
	how := amendment{restart: anchor.oneOf(key, "unchanged", "now") == "now", extras: r.readExtras()}
	if r.str("trial_end") == "now" {
		how.restart = how.restart || sub.cycle < 0
	} else {
		how.trialEnd = r.integer("trial_end", 0, r.now()+1, maxTime)
	}
	r.apply(sub, next, how)
	return sub
}

func (r *request) cancelsWithPeriod() bool {
	return slices.Contains([]string{"min_period_end", "max_period_end", "max_billed_until"}, r.str("cancel_at"))
}

func (r *request) readCancellation(next *subscription) {
	switch {
	case r.has("cancel_at_period_end"):
		next.atPeriodEnd = r.flag("cancel_at_period_end", false)
		next.cancelAt = choose(next.atPeriodEnd, next.period.to, 0)
	case r.cancelsWithPeriod():
		next.atPeriodEnd, next.cancelAt = false, next.period.to
	case r.given("cancel_at"):
		next.atPeriodEnd, next.cancelAt = false, r.timestamp("cancel_at", 0)
	default:
		return
	}
	next.canceledAt = choose(next.cancelAt == 0, 0, cmp.Or(next.canceledAt, r.now()))
}

// changeItem adds, alters or removes an item of next, which is a copy, and returns the item's id.
func (r *request) changeItem(next *subscription, id string, p params, remove bool) string {
	p.lacks("billing_thresholds", "current_trial")
	next.items = slices.Clone(next.items)
	if id == "" {
		p.require(choose(p.has("price_data"), "price_data", choose(p.has("plan"), "plan", "price")))
		added := &subscriptionItem{base: r.Sim.child(&next.base, subscriptionItemKind, nil), subscription: next.id, quantity: 1}
		next.items, id = append(next.items, added), added.id
	}
	i := slices.IndexFunc(next.items, func(item *subscriptionItem) bool { return item.id == id })
	switch {
	case i < 0:
		r.fail(noSuch(subscriptionItemKind, id, p.path("id")))
	case remove:
		next.items = slices.Delete(next.items, i, i+1)
	default:
		item := *next.items[i]
		if p.has("price") || p.has("plan") || p.has("price_data") {
			item.price = r.pricing(p)
		}
		item.quantity, item.metadata = p.integer("quantity", item.quantity, 0, maxQuantity), p.metadata(item.metadata)
		next.items[i] = &item
	}
	return id
}

// apply checks a change that the app asked for, and makes it.
func (r *request) apply(sub *subscription, next subscription, how amendment) {
	how.proration = r.oneOf("proration_behavior", "create_prorations", "always_invoice", "none")
	if sub.ended() || sub.status == "incomplete" {
		for _, name := range r.params.keys() {
			if !slices.Contains([]string{"metadata", "cancellation_details", "expand"}, name) && (sub.ended() || name != "default_payment_method") {
				r.fail(invalid(name, "A subscription that is %s cannot have its %s updated.", sub.status, name))
			}
		}
	}
	if !r.ok() {
		return
	}
	var prices []*price
	for _, item := range next.items {
		prices = append(prices, item.price)
	}
	if r.fail(checkPlans(prices, "items")); !r.ok() {
		return
	}
	for _, p := range append(prices, pricesOf(how.extras)...) {
		r.keepPrice(p)
	}
	result := untried
	if m := r.defaultMethod(&sub.base, &next); !next.sent {
		result = choose(m == nil || m.declines, declined, succeeded)
	}
	r.amend(sub, next, how, result)
}

func cancelSubscription(r *request, sub *subscription) any {
	if sub.ended() {
		r.fail(noSuch(subscriptionKind, sub.id, "id"))
		return nil
	}
	r.end(sub)
	return sub
}

func listSubscriptionItems(r *request) any {
	r.require("subscription")
	if sub := named[*subscription](r, r.params, "subscription"); sub != nil {
		return listOf(r, sub.items)
	}
	return nil
}

func (r *request) applyItem(subID, itemID string, remove bool) object {
	sub := lookup[*subscription](r, subID, "subscription")
	if !r.ok() {
		return nil
	}
	next := *sub
	itemID = r.changeItem(&next, itemID, r.params, remove)
	r.apply(sub, next, amendment{})
	return r.objects[itemID]
}

func createSubscriptionItem(r *request) any {
	r.require("subscription")
	return r.applyItem(r.str("subscription"), "", false)
}

func updateSubscriptionItem(r *request, item *subscriptionItem) any {
	return r.applyItem(item.subscription, item.id, false)
}

func deleteSubscriptionItem(r *request, item *subscriptionItem) any {
	r.applyItem(item.subscription, item.id, true)
	return tombstone(item)
}
