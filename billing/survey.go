package billing

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"time"

	"github.com/stripe/stripe-go/v85"
)

// This file reads the whole Stripe account through its lists, a hundred objects
// to a read, for import and audit.

// listed is a payment as an account-wide list shows it.
type listed struct {
	key, customer string
	paid          bool
	time          time.Time
	amount        int64
	paidBy        []string // PaymentIntents, or charges older than those
}

// reversals holds refunds and disputes by what [listed.paidBy] names.
type reversals map[string][]reversal

func (rs reversals) money(p listed) money {
	m := money{Amount: p.amount}
	for _, id := range p.paidBy {
		m.add(rs[id])
	}
	return m
}

func (r *reader) allReversals(ctx context.Context) (reversals, error) {
	all := reversals{}
	for _, path := range []string{"/v1/refunds", "/v1/disputes"} {
		items, err := list[reversal](ctx, r, path, nil)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			id := cmp.Or(item.PaymentIntent, item.Charge)
			all[id] = append(all[id], item)
		}
	}
	return all, nil
}

// eachSessionPage lists the payment-mode sessions that have a status.
func (r *reader) eachSessionPage(ctx context.Context, status string, filter url.Values, fn func([]listed, string) error) error {
	query := url.Values{"status": {status}, "expand[]": {"data.payment_intent.latest_charge"}}
	maps.Copy(query, filter)
	return eachPage(ctx, r, "/v1/checkout/sessions", query, func(sessions []*stripe.CheckoutSession, cursor string) error {
		var page []listed
		for _, s := range sessions {
			if s.Mode != stripe.CheckoutSessionModePayment {
				continue
			}
			p := listed{key: s.ID, customer: buyerOf(s.Customer).Customer, paid: sessionPaid(s), time: sessionTime(s), amount: s.AmountTotal}
			if s.PaymentIntent != nil {
				p.paidBy = []string{s.PaymentIntent.ID}
			}
			page = append(page, p)
		}
		return fn(page, cursor)
	})
}

// eachInvoicePage lists the subscriptions' invoices that have a status.
func (r *reader) eachInvoicePage(ctx context.Context, status string, filter url.Values, fn func([]listed, string) error) error {
	query := url.Values{"status": {status}, "expand[]": {"data.payments"}}
	maps.Copy(query, filter)
	return eachPage(ctx, r, "/v1/invoices", query, func(invoices []*stripe.Invoice, cursor string) (err error) {
		var page []listed
		for _, in := range invoices {
			if subscriptionOf(in) == "" {
				continue
			}
			var payments []*stripe.InvoicePayment
			if in.Payments != nil && !in.Payments.HasMore {
				payments = in.Payments.Data
			} else if payments, err = list[*stripe.InvoicePayment](ctx, r, "/v1/invoice_payments", url.Values{"invoice": {in.ID}}); err != nil {
				return err
			}
			p := listed{key: in.ID, customer: buyerOf(in.Customer).Customer, paid: in.Status == stripe.InvoiceStatusPaid, time: invoiceTime(in), amount: in.AmountPaid}
			for _, payment := range payments {
				switch by := payment.Payment; {
				case payment.Status != "paid" || by == nil:
				case by.PaymentIntent != nil:
					p.paidBy = append(p.paidBy, by.PaymentIntent.ID)
				case by.Charge != nil:
					p.paidBy = append(p.paidBy, by.Charge.ID)
				}
			}
			page = append(page, p)
		}
		return fn(page, cursor)
	})
}

// allSubscriptions returns every subscription by its customer.
func (r *reader) allSubscriptions(ctx context.Context) (map[string][]Subscription, error) {
	all := map[string][]Subscription{}
	err := eachPage(ctx, r, "/v1/subscriptions", url.Values{"status": {"all"}}, func(page []*stripe.Subscription, _ string) error {
		for _, s := range page {
			sub, err := r.subscription(ctx, s)
			if err != nil {
				return err
			}
			all[sub.Customer] = append(all[sub.Customer], sub)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	delete(all, "") // An account that stands in for a customer has no cus_ id.
	for _, subscriptions := range all {
		sortSubscriptions(subscriptions)
	}
	return all, nil
}
