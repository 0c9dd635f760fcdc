package stripesim

import (
	"strings"
	"unicode/utf8"
)

func (r *request) readItems(key string) []*lineItem {
	var items []*lineItem
	for _, p := range r.hashes(key) {
		p.lacks("billing_thresholds", "current_trial")
		item := &lineItem{price: r.pricing(p), quantity: p.integer("quantity", 1, 1, maxQuantity)}
		item.metadata = p.metadata(nil)
		items = append(items, item)
	}
	return items
}

func createSession(r *request) any {
	r.require("mode")
	mode := r.oneOf("mode", "payment", "subscription", "setup")
	for key, only := range map[string]string{
		"payment_intent_data": "payment", "invoice_creation": "payment", "subscription_data": "subscription", "setup_intent_data": "setup",
	} {
		if r.has(key) && mode != only {
			r.fail(invalid(key, "%s can be used only in %s mode.", key, only))
		}
	}
	if r.has("customer") && r.has("customer_email") {
		r.fail(invalid("customer_email", "Give either customer or customer_email, not both."))
	}
	intent, receipt := r.hash(choose(mode == "setup", "setup_intent_data", "payment_intent_data")), r.hash("invoice_creation")
	refuseManualCapture(intent)
	cs := &session{
		base: r.Sim.child(r.buyer(), sessionKind, r.metadata(nil)), mode: mode, reference: r.str("client_reference_id"), items: r.readItems("line_items"),
		setup: &sessionSetup{
			email: r.str("customer_email"), currency: strings.ToLower(r.str("currency")), uiMode: r.str("ui_mode"), locale: r.str("locale"),
			successURL: r.str("success_url"), cancelURL: r.str("cancel_url"), returnURL: r.str("return_url"), expiresAt: r.readExpiry(),
			methodTypes:    append(r.strings("payment_method_types"), r.strings("allowed_payment_method_types")...),
			createCustomer: r.oneOf("customer_creation", "if_required", "always") == "always",
			saveMethod:     intent.has("setup_future_usage"), intentMetadata: intent.metadata(nil),
			terms:   terms{description: intent.str("description"), receiptEmail: intent.str("receipt_email")},
			receipt: receipt.flag("enabled", false), receiptMetadata: receipt.hash("invoice_data").metadata(nil),
			order: r.readOrder(r.hash("subscription_data")), form: r.readCheckoutForm(),
		},
	}
	if utf8.RuneCountInString(cs.reference) > 200 {
		r.fail(invalid("client_reference_id", "client_reference_id can have up to 200 characters."))
	}
	if r.ok() {
		r.fail(r.open(cs))
	}
	return cs
}

// readExpiry allows a minute either way, since the caller read its clock before we read ours.
func (r *request) readExpiry() int64 {
	at := r.timestamp("expires_at", 0)
	if left := at - r.now(); at != 0 && (left < 29*60 || left > day+60) {
		r.fail(invalid("expires_at", "expires_at must be from 30 minutes to 24 hours ahead."))
	}
	return at
}

func listSessions(r *request) any {
	w := r.filters("customer", "payment_intent", "payment_link", "subscription", "status")
	w["email"] = r.hash("customer_details").str("email")
	return list[*session](r, w, nil)
}

func listSessionItems(r *request, cs *session) any { return listOf(r, cs.items) }

func expireSession(r *request, cs *session) any {
	r.fail(r.abandon(cs))
	return cs
}
