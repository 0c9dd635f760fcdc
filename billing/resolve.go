package billing

import (
	"context"
	"fmt"
	"net/url"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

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
