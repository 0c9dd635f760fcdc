package billing

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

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
	if object.BillingReason == "subscription_cycle" || e.Type == "customer.subscription.updated" && renewed(e) {
		priority = tillproof.Bulk
	}
	return s.signals(object, priority)
}

// renewed tells an update that the calendar made from one that a subscriber waits
// on. The event's request cannot: a change in the customer portal may name none.
func renewed(e tillproof.Event) bool {
	period := func(path, edge string) int64 {
		at := gjson.GetBytes(e.Payload, path)
		return cmp.Or(at.Get("items.data.0.current_period_"+edge).Int(), at.Get("current_period_"+edge).Int())
	}
	ended := period("data.previous_attributes", "end")
	return ended != 0 && ended == period("data.object", "start") || gjson.GetBytes(e.Object, "status").Str == "past_due"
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
