package stripesim

import "fmt"

var (
	subscriptionKind     = &kind{name: "subscription", prefix: "sub_", indexed: []string{"customer", "metadata"}}
	subscriptionItemKind = &kind{name: "subscription_item", prefix: "si_"}
)

type subscription struct {
	base
	status, description, method   string
	items                         []*subscriptionItem
	started, anchor               int64
	cycle                         int // periods since the anchor; -1 in a trial
	period, trial                 span
	cancelAt, canceledAt, endedAt int64
	atPeriodEnd, classic, sent    bool
	pause                         string // the behavior of pause_collection
	latest                        *invoice
	session                       *session
	paidPeriods                   []string
}

func (*subscription) kind() *kind { return subscriptionKind }

func (sub *subscription) ended() bool {
	return sub.status == "canceled" || sub.status == "incomplete_expired"
}

func (sub *subscription) inArrears() bool { return sub.status == "past_due" || sub.status == "unpaid" }

func (sub *subscription) plan() *price { return sub.items[0].price }

func (sub *subscription) endsWithPeriod() bool {
	return sub.cancelAt != 0 && sub.cancelAt <= sub.period.to
}

func (sub *subscription) periodOf(cycle int) span {
	return span{sub.plan().after(sub.anchor, cycle), sub.plan().after(sub.anchor, cycle+1)}
}

func (sub *subscription) field(name string) string {
	switch name {
	case "status":
		return sub.status
	case "collection_method":
		return collection(sub.sent)
	}
	return sub.base.field(name)
}

func (sub *subscription) render(v version) fields {
	f := sub.common(subscriptionKind, "application application_fee_percent billing_cycle_anchor_config billing_thresholds days_until_due "+
		"default_source next_pending_invoice_item_invoice on_behalf_of pause_collection pending_invoice_item_interval pending_setup_intent "+
		"customer_account managed_payments pending_update plan quantity schedule test_clock transfer_data").with(fields{
		"automatic_tax": noTax("disabled_reason liability"), "billing_cycle_anchor": sub.anchor,
		"cancel_at": orNull(sub.cancelAt), "cancel_at_period_end": sub.atPeriodEnd, "canceled_at": orNull(sub.canceledAt),
		"cancellation_details": null("comment feedback feedback_option").with(fields{"reason": choose[any](sub.canceledAt != 0, "cancellation_requested", nil)}),
		"collection_method":    collection(sub.sent), "currency": sub.plan().currency, "customer": ref(sub.customer),
		"default_payment_method": ref(sub.method), "default_tax_rates": empty, "description": orNull(sub.description), "discounts": empty,
		"ended_at": orNull(sub.endedAt), "invoice_settings": null("account_tax_ids custom_fields description footer").with(fields{"issuer": fields{"type": "self"}}),
		"items": embedded(sub.items, "/v1/subscription_items?subscription="+sub.id, v), "latest_invoice": ref(idOf(sub.latest)),
		"payment_settings": null("payment_method_options payment_method_types").with(fields{"save_default_payment_method": "off"}),
		"start_date":       sub.started, "status": sub.status, "trial_start": orNull(sub.trial.from), "trial_end": orNull(sub.trial.to),
		"trial_settings": fields{"end_behavior": fields{"billing_cycle_anchor": nil, "missing_payment_method": "create_invoice"}},
	})
	if len(sub.items) == 1 {
		f["plan"], f["quantity"] = (*plan)(sub.plan()).render(v), sub.items[0].quantity
	}
	if sub.pause != "" {
		f["pause_collection"] = fields{"behavior": sub.pause, "resumes_at": nil}
	}
	if v < basil {
		return f.with(currentPeriod(sub.period)).with(null("discount"))
	}
	return f.with(fields{"billing_mode": fields{"flexible": nil, "type": choose(sub.classic, "classic", "flexible")}, "billing_schedules": empty})
}

func currentPeriod(p span) fields {
	return fields{"current_period_start": p.from, "current_period_end": p.to}
}

// A subscriptionItem is replaced, never changed.
type subscriptionItem struct {
	base
	subscription string
	price        *price // a snapshot
	quantity     int64
	period       span
}

func (*subscriptionItem) kind() *kind { return subscriptionItemKind }

func (i *subscriptionItem) render(v version) fields {
	f := i.common(subscriptionItemKind, "billing_thresholds current_trial").without("livemode").with(fields{
		"discounts": empty, "plan": (*plan)(i.price).render(v), "price": i.price.render(v), "quantity": i.quantity,
		"subscription": i.subscription, "tax_rates": empty,
	})
	if v >= basil {
		f.with(currentPeriod(i.period))
	}
	return f
}

func (i *subscriptionItem) billable() billable {
	return billable{
		price: i.price, amount: i.price.amount * i.quantity, quantity: i.quantity, currency: i.price.currency, period: i.period,
		description: fmt.Sprintf("%d × %s", i.quantity, i.price.product.name), subscription: i.subscription, subscriptionItem: i.id,
	}
}
