package billing

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

// The Events API takes twenty types at most.
var eventTypes = []string{
	"checkout.session.completed",
	"checkout.session.async_payment_succeeded",
	"invoice.paid",
	"charge.refunded",
	"charge.refund.updated",
	"refund.failed",
	"refund.updated",
	"charge.dispute.created",
	"charge.dispute.updated",
	"charge.dispute.closed",
	"customer.deleted",
	"customer.subscription.created",
	"customer.subscription.updated",
	"customer.subscription.deleted",
	"customer.subscription.paused",
	"customer.subscription.resumed",
	"entitlements.active_entitlement_summary.updated",
}

// EventTypes returns the event types that the webhook endpoint must be sent.
func EventTypes() []string { return slices.Clone(eventTypes) }

// scope says which kinds of subject the app has a callback for.
type scope struct {
	Payments  bool `json:"payments"`
	Customers bool `json:"customers"`
}

// ids are all that is taken from a payload. Each has kept its place in every API
// version, and a missing one costs a read, not a result.
type ids struct {
	Object, ID, Customer, Invoice, Mode string
	PaymentIntent                       string `json:"payment_intent"`
	BillingReason                       string `json:"billing_reason"`
}

var objectPaths = map[string]string{
	"checkout.session": "/v1/checkout/sessions/",
	"subscription":     "/v1/subscriptions/",
	"charge":           "/v1/charges/",
	"refund":           "/v1/refunds/",
	"dispute":          "/v1/disputes/",
}

func signal(kind, key string, priority tillproof.Priority) tillproof.Signal {
	return tillproof.Signal{Subject: tillproof.Subject{Kind: kind, Key: key}, Priority: priority}
}

func (s scope) route(e tillproof.Event) []tillproof.Signal {
	if e.Account != "" {
		return nil
	}
	object := ids{Object: e.ObjectType, ID: e.ObjectID, Customer: e.Customer}
	unread := json.Unmarshal(e.Object, &object) != nil // A thin event has no object.
	if path := objectPaths[e.ObjectType]; path != "" && (unread || object.Mode == "subscription" && object.Invoice == "") {
		return []tillproof.Signal{signal(kindObject, path+url.PathEscape(e.ObjectID), tillproof.Urgent)}
	}
	priority := tillproof.Urgent
	if object.BillingReason == "subscription_cycle" || e.Type == "customer.subscription.updated" && !requested(e) {
		priority = tillproof.Bulk
	}
	return s.signals(object, priority)
}

// requested tells a change that somebody asked for from one that the calendar made.
func requested(e tillproof.Event) bool {
	var envelope struct{ Request struct{ ID string } }
	return json.Unmarshal(e.Payload, &envelope) != nil || envelope.Request.ID != ""
}

// signals names the subjects that an object has a bearing on.
func (s scope) signals(o ids, priority tillproof.Priority) []tillproof.Signal {
	var signals []tillproof.Signal
	add := func(wanted bool, kind, key string) {
		if wanted && key != "" {
			signals = append(signals, signal(kind, key, priority))
		}
	}
	switch o.Object {
	case "checkout.session":
		add(s.Payments, kindPayment, o.payment())
		add(s.Customers, kindCustomer, o.Customer)
	case "invoice":
		add(s.Payments, kindPayment, o.ID)
	case "charge", "refund", "dispute":
		add(s.Payments, kindIntent, o.PaymentIntent)
	case "customer":
		add(s.Customers, kindCustomer, o.ID)
	default:
		add(s.Customers, kindCustomer, o.Customer)
	}
	return signals
}

// payment is the key of a session's payment. Setup mode has none.
func (o ids) payment() string {
	switch o.Mode {
	case "payment":
		return o.ID
	case "subscription":
		return o.Invoice
	}
	return ""
}

// resolveObject reads the ids that an event did not carry.
func (b *Billing[Tx]) resolveObject(ctx context.Context, w *tillproof.Work[Tx]) error {
	var object ids
	if err := b.stripe.reader(w.Priority).get(ctx, w.Key, nil, &object); err != nil {
		return err
	}
	w.Signal(b.scope.signals(object, w.Priority)...)
	return nil
}

// resolveIntent finds the payment that a refund or a dispute is about.
func (b *Billing[Tx]) resolveIntent(ctx context.Context, w *tillproof.Work[Tx]) error {
	keys, err := b.stripe.reader(w.Priority).paidBy(ctx, w.Key)
	if err == nil && len(keys) == 0 {
		return fmt.Errorf("%w: it paid neither a Checkout Session nor a subscription's invoice", tillproof.ErrIgnored)
	}
	for _, key := range keys {
		w.Signal(signal(kindPayment, key, w.Priority))
	}
	return err
}

// paidBy returns the keys of the payments that a PaymentIntent paid.
func (r *reader) paidBy(ctx context.Context, intent string) (keys []string, _ error) {
	sessions, err := list[ids](ctx, r, "/v1/checkout/sessions", url.Values{"payment_intent": {intent}})
	if err != nil {
		return nil, err
	}
	if len(sessions) > 0 && sessions[0].Mode == "payment" {
		return []string{sessions[0].ID}, nil
	}
	payments, err := list[stripe.InvoicePayment](ctx, r, "/v1/invoice_payments", url.Values{
		"payment[type]":           {"payment_intent"},
		"payment[payment_intent]": {intent},
		"expand[]":                {"data.invoice"},
	})
	for _, p := range payments {
		if subscriptionOf(p.Invoice) != "" {
			keys = append(keys, p.Invoice.ID)
		}
	}
	return keys, err
}
