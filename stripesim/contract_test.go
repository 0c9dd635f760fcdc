package stripesim_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

// sandboxKey names the variable that opts in to calling Stripe. No usual name does, on purpose.
const sandboxKey = "TILLPROOF_STRIPE_SANDBOX_KEY"

func TestContractOnTheSimulator(t *testing.T) {
	holdToContract(t, newShop(t, stripesim.Config{}).client())
}

func TestContractOnStripe(t *testing.T) {
	key := os.Getenv(sandboxKey)
	if key == "" {
		t.Skip(sandboxKey + " is not set")
	}
	if !strings.HasPrefix(key, "sk_test_") {
		t.Fatal(sandboxKey + " must hold a sandbox's secret key, which starts with sk_test_")
	}
	holdToContract(t, stripe.NewClient(key))
}

// A contract makes all that it needs through the API, so it runs on any account.
type contract struct {
	*testing.T
	*stripe.Client
	ctx context.Context
}

func holdToContract(t *testing.T, client *stripe.Client) {
	for _, clause := range []struct {
		name string
		hold func(contract)
	}{
		{"paging", contract.paging}, {"errors", contract.errors}, {"idempotency", contract.idempotency}, {"metadata", contract.metadata},
		{"checkout", contract.checkout}, {"subscription", contract.subscription}, {"entitlements", contract.entitlements},
		{"refunds", contract.refunds}, {"deleted customer", contract.deletedCustomer},
	} {
		t.Run(clause.name, func(t *testing.T) { clause.hold(contract{t, client, context.WithoutCancel(t.Context())}) })
	}
}

func (c contract) equal(what string, got, want any) { c.Helper(); equal(c.T, what, got, want) }

func (c contract) refused(what string, err error, status int, code stripe.ErrorCode) {
	c.Helper()
	if e, ok := errors.AsType[*stripe.Error](err); !ok || e.HTTPStatusCode != status || e.Code != code {
		c.Errorf("%s: %v, want %d %s", what, err, status, code)
	}
}

// eventually allows for Stripe's lists that lag. The simulator's never do.
func (c contract) eventually(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			c.Fatalf("after a minute, still not: %s", what)
		}
	}
}

func (c contract) customer(p *stripe.CustomerCreateParams) *stripe.Customer {
	made := must(c.V1Customers.Create(c.ctx, p))
	c.Cleanup(func() { _, _ = c.V1Customers.Delete(c.ctx, made.ID, nil) }) // The test may have deleted it.
	return made
}

func (c contract) cardholder() string {
	return c.customer(&stripe.CustomerCreateParams{
		PaymentMethod: new("pm_card_visa"), InvoiceSettings: &stripe.CustomerCreateInvoiceSettingsParams{DefaultPaymentMethod: new("pm_card_visa")},
	}).ID
}

func (c contract) plan() *stripe.Price {
	return must(c.V1Prices.Create(c.ctx, &stripe.PriceCreateParams{
		Currency: new("usd"), UnitAmount: new(int64(2000)), Recurring: &stripe.PriceCreateRecurringParams{Interval: new("month")},
		ProductData: &stripe.PriceCreateProductDataParams{Name: new("tillproof contract test")},
	}))
}

func (c contract) subscribe(customer, price string) *stripe.Subscription {
	return must(c.V1Subscriptions.Create(c.ctx, &stripe.SubscriptionCreateParams{
		Customer: &customer, Items: []*stripe.SubscriptionCreateItemParams{{Price: &price}}, Metadata: map[string]string{"user": "u1"},
		Expand: []*string{new("latest_invoice.payments")},
	}))
}

func (c contract) subscriptions(customer string, status *string) int {
	return len(all(c.T, c.V1Subscriptions.List(c.ctx, &stripe.SubscriptionListParams{Customer: &customer, Status: status}).All(c.ctx)))
}

func (c contract) paging() {
	email := strings.ToLower(rand.Text()) + "@example.com"
	var made []string
	for range 5 {
		made = append(made, c.customer(&stripe.CustomerCreateParams{Email: &email}).ID)
	}
	list := func(before *string) (ids []string) {
		p := &stripe.CustomerListParams{Email: &email, ListParams: stripe.ListParams{Limit: new(int64(2)), EndingBefore: before}}
		for _, each := range all(c.T, c.V1Customers.List(c.ctx, p).All(c.ctx)) {
			ids = append(ids, each.ID)
		}
		return ids
	}
	c.equal("with ending_before, oldest first", list(&made[0]), made[1:])
	slices.Reverse(made)
	c.equal("newest first", list(nil), made)
}

func (c contract) errors() {
	_, err := c.V1Customers.Retrieve(c.ctx, "cus_missing", nil)
	c.refused("an unknown id", err, 404, stripe.ErrorCodeResourceMissing)
	_, err = c.V1Prices.Create(c.ctx, &stripe.PriceCreateParams{})
	c.refused("no currency", err, 400, stripe.ErrorCodeParameterMissing)
	err = c.V1Customers.List(c.ctx, &stripe.CustomerListParams{ListParams: stripe.ListParams{StartingAfter: new("cus_missing")}}).Err()
	c.refused("an unknown cursor", err, 400, stripe.ErrorCodeResourceMissing)
	_, err = c.pay("pm_card_chargeDeclined")
	c.refused("a declined card", err, 402, stripe.ErrorCodeCardDeclined)
}

func (c contract) idempotency() {
	p := &stripe.CustomerCreateParams{Name: new("first"), Params: stripe.Params{IdempotencyKey: new(rand.Text())}}
	first, again := c.customer(p), must(c.V1Customers.Create(c.ctx, p))
	c.equal("a replay", []string{again.ID, again.LastResponse.Header.Get("Idempotent-Replayed")}, []string{first.ID, "true"})
	p.Name = new("second")
	_, err := c.V1Customers.Create(c.ctx, p)
	if e, ok := errors.AsType[*stripe.Error](err); !ok || e.HTTPStatusCode != 400 || e.Type != stripe.ErrorTypeIdempotency {
		c.Errorf("other parameters: %v", err)
	}
}

func (c contract) metadata() {
	id := c.customer(&stripe.CustomerCreateParams{Metadata: map[string]string{"kept": "é & [x]", "gone": "2"}}).ID
	changed := must(c.V1Customers.Update(c.ctx, id, &stripe.CustomerUpdateParams{Metadata: map[string]string{"gone": "", "new": "3"}}))
	c.equal("metadata", changed.Metadata, map[string]string{"kept": "é & [x]", "new": "3"})
	c.eventually("an event has the old values", func() bool {
		p := &stripe.EventListParams{Type: new("customer.updated"), CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: changed.Created}}
		return slices.ContainsFunc(all(c.T, c.V1Events.List(c.ctx, p).All(c.ctx)), func(e *stripe.Event) bool {
			return e.Data.Object["id"] == id && object(e.Data.PreviousAttributes).at("metadata.gone") == "2"
		})
	})
}

func (c contract) checkout() {
	session := must(c.V1CheckoutSessions.Create(c.ctx, &stripe.CheckoutSessionCreateParams{
		Mode: new("payment"), SuccessURL: new("https://example.com/done"), AllowPromotionCodes: new(true),
		LineItems: []*stripe.CheckoutSessionCreateLineItemParams{{Quantity: new(int64(2)), PriceData: &stripe.CheckoutSessionCreateLineItemPriceDataParams{
			Currency: new("usd"), UnitAmount: new(int64(700)), ProductData: &stripe.CheckoutSessionCreateLineItemPriceDataProductDataParams{Name: new("Pack")},
		}}},
	}))
	c.equal("a new session", []any{session.Status, session.PaymentStatus, session.AmountTotal}, "[open unpaid 1400]")
	c.equal("it has no customer, intent or items", session.Customer == nil && session.PaymentIntent == nil && session.LineItems == nil, true)
	c.equal("its lifetime", (time.Duration(session.ExpiresAt-session.Created) * time.Second).Round(time.Minute), 24*time.Hour)
	items := all(c.T, c.V1CheckoutSessions.ListLineItems(c.ctx, &stripe.CheckoutSessionListLineItemsParams{Session: &session.ID}).All(c.ctx))
	c.equal("its item", []any{len(items), items[0].Description, items[0].Quantity}, "[1 Pack 2]")
	c.equal("expired", must(c.V1CheckoutSessions.Expire(c.ctx, session.ID, nil)).Status, "expired")
}

func (c contract) subscription() {
	customer, plan := c.cardholder(), c.plan()
	sub := c.subscribe(customer, plan.ID)
	invoice, end := sub.LatestInvoice, sub.Items.Data[0].CurrentPeriodEnd
	c.equal("statuses", []any{sub.Status, invoice.Status, invoice.BillingReason}, "[active paid subscription_create]")
	c.equal("the invoice's own period is empty", invoice.PeriodEnd, invoice.PeriodStart)
	c.equal("its line", []any{invoice.Lines.Data[0].Period.End, invoice.Lines.Data[0].Pricing.PriceDetails.Price.ID}, []any{end, plan.ID})
	c.equal("its parent's metadata", invoice.Parent.SubscriptionDetails.Metadata, "map[user:u1]")
	payments := all(c.T, c.V1InvoicePayments.List(c.ctx, &stripe.InvoicePaymentListParams{Payment: &stripe.InvoicePaymentListPaymentParams{
		Type: new("payment_intent"), PaymentIntent: &invoice.Payments.Data[0].Payment.PaymentIntent.ID,
	}}).All(c.ctx))
	c.equal("the way back from its payment", payments[0].Invoice.ID, invoice.ID)

	sub = must(c.V1Subscriptions.Update(c.ctx, sub.ID, &stripe.SubscriptionUpdateParams{CancelAtPeriodEnd: new(true)}))
	c.equal("scheduled to end", []any{sub.Status, sub.CancelAt}, []any{"active", end})
	c.equal("canceled", must(c.V1Subscriptions.Cancel(c.ctx, sub.ID, nil)).Status, "canceled")
	c.equal("listed by default, and with status=all", []int{c.subscriptions(customer, nil), c.subscriptions(customer, new("all"))}, "[0 1]")
}

func (c contract) entitlements() {
	customer, plan, key := c.cardholder(), c.plan(), "contract_"+strings.ToLower(rand.Text())
	feature := must(c.V1EntitlementsFeatures.Create(c.ctx, &stripe.EntitlementsFeatureCreateParams{LookupKey: &key, Name: &key}))
	must(c.V1ProductFeatures.Create(c.ctx, &stripe.ProductFeatureCreateParams{Product: &plan.Product.ID, EntitlementFeature: &feature.ID}))
	held := func() []*stripe.EntitlementsActiveEntitlement {
		return all(c.T, c.V1EntitlementsActiveEntitlements.List(c.ctx, &stripe.EntitlementsActiveEntitlementListParams{Customer: &customer}).All(c.ctx))
	}
	sub := c.subscribe(customer, plan.ID)
	c.eventually("entitled", func() bool { list := held(); return len(list) == 1 && list[0].LookupKey == key })
	must(c.V1Subscriptions.Cancel(c.ctx, sub.ID, nil))
	c.eventually("no longer entitled", func() bool { return len(held()) == 0 })
}

func (c contract) pay(card string) (*stripe.PaymentIntent, error) {
	return c.V1PaymentIntents.Create(c.ctx, &stripe.PaymentIntentCreateParams{
		Amount: new(int64(1000)), Currency: new("usd"), PaymentMethod: &card, Confirm: new(true), PaymentMethodTypes: []*string{new("card")},
	})
}

func (c contract) refunds() {
	intent := must(c.pay("pm_card_visa"))
	refund := func(amount *int64) string {
		must(c.V1Refunds.Create(c.ctx, &stripe.RefundCreateParams{PaymentIntent: &intent.ID, Amount: amount}))
		charge := must(c.V1Charges.Retrieve(c.ctx, intent.LatestCharge.ID, nil))
		return fmt.Sprint(charge.AmountRefunded, charge.Refunded)
	}
	c.equal("after a part", refund(new(int64(300))), "300 false")
	c.equal("after the rest", refund(nil), "1000 true")
	_, err := c.V1Refunds.Create(c.ctx, &stripe.RefundCreateParams{PaymentIntent: &intent.ID})
	c.refused("once more", err, 400, stripe.ErrorCodeChargeAlreadyRefunded)
}

func (c contract) deletedCustomer() {
	customer := c.cardholder()
	sub := c.subscribe(customer, c.plan().ID)
	must(c.V1Customers.Delete(c.ctx, customer, nil))
	c.equal("deleted", must(c.V1Customers.Retrieve(c.ctx, customer, nil)).Deleted, true)
	c.eventually("its subscription is canceled", func() bool { return must(c.V1Subscriptions.Retrieve(c.ctx, sub.ID, nil)).Status == "canceled" })
	c.equal("its subscriptions", c.subscriptions(customer, new("all")), 1)
	c.equal("listing its entitlements", c.V1EntitlementsActiveEntitlements.List(c.ctx, &stripe.EntitlementsActiveEntitlementListParams{Customer: &customer}).Err(), nil)
}
