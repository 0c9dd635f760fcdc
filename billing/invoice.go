package billing

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

func (r *reader) invoiceSale(ctx context.Context, id string) (sale, error) {
	// Stripe expands four levels. Starting from the invoice's payments, that
	// reaches both the invoice and its charges in one read.
	payments, err := list[stripe.InvoicePayment](ctx, r, "/v1/invoice_payments", url.Values{
		"invoice":  {id},
		"expand[]": {"data.invoice.customer", "data.payment.payment_intent.latest_charge", "data.payment.charge"},
	})
	if err != nil {
		return sale{}, err
	}
	path := "/v1/invoices/" + url.PathEscape(id)
	invoice := new(stripe.Invoice)
	if len(payments) > 0 && payments[0].Invoice != nil && payments[0].Invoice.Status != "" {
		invoice = payments[0].Invoice
	} else if err := r.get(ctx, path, url.Values{"expand[]": {"customer"}}, invoice); err != nil {
		return sale{}, err
	}
	if invoice.Status != stripe.InvoiceStatusPaid {
		return sale{}, errUnpaid
	}
	payments = slices.DeleteFunc(payments, func(p stripe.InvoicePayment) bool { return p.Status != "paid" || p.Payment == nil })
	if subscriptionOf(invoice) == "" {
		return receipt(payments)
	}

	s := sale{buyer: buyerOf(invoice.Customer), money: money{Amount: invoice.AmountPaid}}
	s.Subscription, s.Reason = subscriptionOf(invoice), string(invoice.BillingReason)
	s.Metadata, s.Currency, s.Time = invoice.Parent.SubscriptionDetails.Metadata, string(invoice.Currency), invoiceTime(invoice)
	s.buyer.SubscriptionMetadata = s.Metadata
	var items []*stripe.InvoiceLineItem
	if embedded := invoice.Lines; embedded != nil && !embedded.HasMore {
		items = embedded.Data
	} else if items, err = list[*stripe.InvoiceLineItem](ctx, r, path+"/lines", nil); err != nil {
		return sale{}, err
	}
	for _, item := range items {
		if prorated(item) {
			s.Prorations = append(s.Prorations, invoiceLine(item))
		} else {
			s.Lines = append(s.Lines, invoiceLine(item))
		}
	}
	for _, p := range payments {
		if err := r.addReversals(ctx, &s.money, cmp.Or(chargeOf(p.Payment.PaymentIntent), p.Payment.Charge)); err != nil {
			return sale{}, err
		}
	}
	return s, nil
}

// receipt leads from an invoice of no subscription to the session, if any, that
// it documents.
func receipt(payments []stripe.InvoicePayment) (sale, error) {
	for _, p := range payments {
		if intent := p.Payment.PaymentIntent; intent != nil {
			return sale{elsewhere: []ids{{Object: "charge", PaymentIntent: intent.ID}}}, nil
		}
	}
	return sale{}, fmt.Errorf("%w: it is not a subscription's invoice", tillproof.ErrIgnored)
}

func invoiceTime(in *stripe.Invoice) time.Time {
	if in.StatusTransitions == nil {
		return unix(in.Created)
	}
	return unix(cmp.Or(in.StatusTransitions.PaidAt, in.Created))
}

func subscriptionOf(in *stripe.Invoice) string {
	if in == nil || in.Parent == nil || in.Parent.SubscriptionDetails == nil || in.Parent.SubscriptionDetails.Subscription == nil {
		return ""
	}
	return in.Parent.SubscriptionDetails.Subscription.ID
}

func invoiceLine(item *stripe.InvoiceLineItem) Line {
	line := Line{Quantity: item.Quantity, Amount: item.Amount}
	if item.Pricing != nil && item.Pricing.PriceDetails != nil {
		line.Price, _ = priceIDs(item.Pricing.PriceDetails.Price)
		line.Product = item.Pricing.PriceDetails.Product
	}
	if item.Period != nil {
		line.PeriodStart, line.PeriodEnd = unix(item.Period.Start), unix(item.Period.End)
	}
	return line
}

func prorated(item *stripe.InvoiceLineItem) bool {
	p := item.Parent
	return p != nil && (p.SubscriptionItemDetails != nil && p.SubscriptionItemDetails.Proration ||
		p.InvoiceItemDetails != nil && p.InvoiceItemDetails.Proration)
}
