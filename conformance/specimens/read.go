package specimens

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

const entitlementsPath = "/v1/entitlements/active_entitlements"

func (a *app) soundReads() {
	a.read = a.readSubject
	a.owner = a.sessionOwner
	a.ownerOf = func(ctx context.Context, q querier, customer string) (string, bool, error) {
		return one[string](ctx, q, `select account::text from customers where id = $1`, customer)
	}
	a.sells = a.product
	a.paid = func(s session) bool { return s.paidOnce() }
	a.kept = a.keptOfPack
	a.refund = func(_ context.Context, credits int64, c charge) (int64, error) {
		return a.afterRefunds(credits, c), nil
	}
	a.disputed = a.forfeits
	a.live = a.givesAccess
	a.subscriptions = func(ctx context.Context, j job) ([]subscription, error) {
		return list[subscription](ctx, a.stripe, "/v1/subscriptions", "customer", j.id, "status", "all")
	}
	a.features = func(ctx context.Context, j job) ([]string, error) {
		all, err := list[entitlement](ctx, a.stripe, entitlementsPath, "customer", j.id)
		return lookupKeys(all), err
	}
	a.sendReceipt = func(ctx context.Context, j job, account string) error {
		return a.postReceipt(ctx, j.id, account, "receipt-"+j.id)
	}
}

// paidOnce reports whether the session is a one-time purchase with nothing left to pay.
func (s sessionFields) paidOnce() bool {
	return s.Mode == "payment" && s.Status == "complete" && s.PaymentStatus != "unpaid"
}

func (a *app) readSubject(ctx context.Context, q querier, j job) (outcome, error) {
	switch j.kind {
	case sessionJob:
		return a.readSession(ctx, q, j)
	case receiptJob:
		return a.readReceipt(ctx, q, j)
	case invoiceJob:
		return a.readInvoice(ctx, q, j)
	case invoicesJob:
		return a.readInvoices(ctx, j)
	case subscriptionsJob, entitlementsJob:
		return a.readCustomer(ctx, q, j)
	}
	return outcome{}, fmt.Errorf("unknown subject %q", j.subject())
}

func (a *app) readSession(ctx context.Context, q querier, j job) (outcome, error) {
	var out outcome
	s, err := get[session](ctx, a.stripe, "/v1/checkout/sessions/"+j.id+"?expand[]=line_items&expand[]=payment_intent.latest_charge")
	if err != nil {
		return out, err
	}
	bought := payment{id: s.ID, cause: j.cause}
	for _, it := range s.Items.Data {
		if p, ok := a.sells(it.Price.ID); ok {
			bought.price = p.Price
			bought.credits += p.Credits * it.Quantity
		}
	}
	if len(s.Items.Data) > 0 && bought.price == "" {
		return out, nil // Another product's references may look like ours.
	}
	account, adopted, err := a.owner(ctx, q, s)
	if err != nil || account == "" {
		return out, err
	}
	if adopted {
		// Events that came before the link were acknowledged and dropped, so look at all they were about.
		out.changes = append(out.changes, link{s.Customer, account})
		out.next = append(out.next, j.then(invoicesJob, s.Customer), j.then(subscriptionsJob, s.Customer), j.then(entitlementsJob, s.Customer))
	}
	if a.paid(s) {
		bought.account = account
		if bought.credits, err = a.kept(ctx, bought.credits, s); err != nil {
			return out, err
		}
		out.changes = append(out.changes, pack{bought})
		out.next = append(out.next, j.then(receiptJob, s.ID))
	}
	return out, nil
}

// sessionOwner finds the session's account, and whether we know its customer only through Checkout.
func (a *app) sessionOwner(ctx context.Context, q querier, s session) (account string, adopted bool, err error) {
	var reference any = s.Reference
	if _, err := strconv.ParseInt(s.Reference, 10, 64); a.integerIDs && err != nil {
		reference = nil
	}
	err = q.row(ctx, `
		select coalesce((select id from accounts where id = $1)::text, (select account from customers where id = $2)::text, ''),
		       coalesce((select adopted from customers where id = $2), true)`,
		reference, s.Customer).Scan(&account, &adopted)
	return account, adopted && s.Customer != "", err
}

// keptOfPack is what refunds and disputes leave of a pack's credits.
func (a *app) keptOfPack(ctx context.Context, credits int64, s session) (int64, error) {
	if s.PaymentIntent == nil || s.PaymentIntent.Charge == nil {
		return credits, nil // A free order.
	}
	c := *s.PaymentIntent.Charge
	if c.Disputed {
		disputes, err := list[dispute](ctx, a.stripe, "/v1/disputes", "charge", c.ID)
		if err != nil || slices.ContainsFunc(disputes, a.disputed) {
			return 0, err
		}
	}
	return a.refund(ctx, credits, c)
}

// readReceipt sends a receipt that is due. The key covers a repeat until the row says that it went.
func (a *app) readReceipt(ctx context.Context, q querier, j job) (outcome, error) {
	account, due, err := one[string](ctx, q, `select account::text from payments where id = $1 and receipt_due`, j.id)
	if !due {
		return outcome{}, err
	}
	return outcome{changes: []change{receiptSent{j.id}}}, a.sendReceipt(ctx, j, account)
}

func (a *app) postReceipt(ctx context.Context, session, account, idempotencyKey string) error {
	form := url.Values{"session": {session}, "account": {account}}
	return a.stripe.call(ctx, http.MethodPost, "/sink/receipt", form, idempotencyKey, &struct{}{})
}

func (a *app) readInvoice(ctx context.Context, q querier, j job) (outcome, error) {
	in, err := get[invoice](ctx, a.stripe, "/v1/invoices/"+j.id)
	if err != nil || !in.paysPeriod() {
		return outcome{}, err
	}
	account, known, err := a.ownerOf(ctx, q, in.Customer)
	if !known {
		return outcome{}, err
	}
	lines := in.Lines.Data
	if in.Lines.HasMore {
		if lines, err = list[line](ctx, a.stripe, "/v1/invoices/"+j.id+"/lines"); err != nil {
			return outcome{}, err
		}
	}
	for _, l := range lines {
		plan, ok := a.sells(l.Pricing.Details.Price)
		if ok && l.Parent.Type == "subscription_item_details" && !l.Parent.Details.Proration {
			paid := payment{in.ID, account, plan.Price, plan.Credits, j.cause}
			return outcome{changes: []change{period{paid, in.Parent.Details.Subscription, l.Period.Start}}}, nil
		}
	}
	return outcome{}, nil
}

func (a *app) readInvoices(ctx context.Context, j job) (outcome, error) {
	var out outcome
	invoices, err := list[object](ctx, a.stripe, "/v1/invoices", "customer", j.id, "status", "paid")
	for _, in := range invoices {
		out.next = append(out.next, j.then(invoiceJob, in.ID))
	}
	return out, err
}

func (a *app) readCustomer(ctx context.Context, q querier, j job) (outcome, error) {
	account, known, err := a.ownerOf(ctx, q, j.id)
	if !known {
		return outcome{}, err
	}
	if j.kind == entitlementsJob {
		features, err := a.features(ctx, j)
		return outcome{changes: []change{featureSet{j.id, account, features}}}, err
	}
	all, err := a.subscriptions(ctx, j)
	now := standing{account: account}
	for _, sub := range all {
		now.rows = append(now.rows, a.rowOf(sub))
	}
	return outcome{changes: []change{now}}, err
}

func (a *app) rowOf(sub subscription) subscriptionRow {
	row := subscriptionRow{ID: sub.ID}
	for _, it := range sub.Items.Data {
		if _, ok := a.sells(it.Price.ID); ok {
			row.Live = a.live(sub)
			row.PeriodEnd = max(row.PeriodEnd, it.PeriodEnd, sub.OldPeriodEnd)
		}
	}
	return row
}
