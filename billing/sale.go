package billing

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

// A sale is a payment as Stripe has it now.
type sale struct {
	Payment
	money   money
	buyer   Buyer
	origins []origin

	// elsewhere is set, alone, if the payment goes by another key.
	elsewhere []ids
}

var errUnpaid = fmt.Errorf("%w: it is not paid", tillproof.ErrIgnored)

func (r *reader) sale(ctx context.Context, key string) (s sale, err error) {
	if strings.HasPrefix(key, "cs_") {
		s, err = r.sessionSale(ctx, key)
	} else {
		s, err = r.invoiceSale(ctx, key)
	}
	s.ID, s.Customer, s.Email = key, s.buyer.Customer, s.buyer.Email
	for _, line := range slices.Concat(s.Lines, s.Prorations) {
		s.buyer.Prices = append(s.buyer.Prices, line.Price)
	}
	return s, err
}

func (r *reader) sessionSale(ctx context.Context, id string) (sale, error) {
	path := "/v1/checkout/sessions/" + url.PathEscape(id)
	var session stripe.CheckoutSession
	err := r.get(ctx, path, url.Values{"expand[]": {"customer", "line_items", "payment_intent.latest_charge"}}, &session)
	switch {
	case err != nil:
		return sale{}, err
	case session.Mode != stripe.CheckoutSessionModePayment:
		return sale{elsewhere: []ids{sessionIDs(&session)}}, nil
	case !sessionPaid(&session):
		return sale{}, errUnpaid
	}

	s := sale{buyer: buyerOf(session.Customer), origins: []origin{originOf(&session)}, money: money{Amount: session.AmountTotal}}
	s.Metadata, s.Currency, s.Time = session.Metadata, string(session.Currency), sessionTime(&session)
	if details := session.CustomerDetails; details != nil {
		s.buyer.Email = cmp.Or(details.Email, s.buyer.Email)
	}
	var items []*stripe.LineItem
	if embedded := session.LineItems; embedded != nil && !embedded.HasMore {
		items = embedded.Data
	} else if items, err = list[*stripe.LineItem](ctx, r, path+"/line_items", nil); err != nil {
		return sale{}, err
	}
	for _, item := range items {
		line := Line{Quantity: item.Quantity, Amount: item.AmountSubtotal}
		line.Price, line.Product = priceIDs(item.Price)
		s.Lines = append(s.Lines, line)
	}
	err = r.addReversals(ctx, &s.money, chargeOf(session.PaymentIntent))
	return s, err
}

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

// addReversals sums the refunds themselves, because Stripe does not promise that
// amount_refunded falls when one fails.
func (r *reader) addReversals(ctx context.Context, m *money, charge *stripe.Charge) error {
	if charge == nil {
		return nil
	}
	query := url.Values{"charge": {charge.ID}}
	if charge.AmountRefunded > 0 {
		refunds, err := list[reversal](ctx, r, "/v1/refunds", query)
		if err != nil {
			return err
		}
		m.add(refunds)
	}
	if charge.Disputed {
		disputes, err := list[reversal](ctx, r, "/v1/disputes", query)
		if err != nil {
			return err
		}
		m.add(disputes)
	}
	return nil
}

// A reversal is a refund or a dispute.
type reversal struct {
	Object, ID, Status, Charge string
	PaymentIntent              string `json:"payment_intent"`
	Amount, Created            int64
}

func (m *money) add(reversals []reversal) {
	for _, r := range reversals {
		switch {
		case r.Object == "refund" && r.Status != "failed" && r.Status != "canceled":
			m.Refunded += r.Amount
		case r.Status == "needs_response" || r.Status == "under_review":
			m.Disputed += r.Amount
		case r.Status == "lost":
			m.Lost += r.Amount
		}
	}
}

func sessionIDs(s *stripe.CheckoutSession) ids {
	o := ids{Object: "checkout.session", ID: s.ID, Mode: string(s.Mode), Customer: buyerOf(s.Customer).Customer}
	if s.Invoice != nil {
		o.Invoice = s.Invoice.ID
	}
	return o
}

// sessionPaid also asks for completion: a free order needs no payment while still open.
func sessionPaid(s *stripe.CheckoutSession) bool {
	return s.Status == stripe.CheckoutSessionStatusComplete &&
		(s.PaymentStatus == stripe.CheckoutSessionPaymentStatusPaid || s.PaymentStatus == stripe.CheckoutSessionPaymentStatusNoPaymentRequired)
}

// sessionTime is never later than the payment, of which a session keeps no date.
func sessionTime(s *stripe.CheckoutSession) time.Time {
	if charge := chargeOf(s.PaymentIntent); charge != nil {
		return unix(max(charge.Created, s.Created))
	}
	return unix(s.Created)
}

func invoiceTime(in *stripe.Invoice) time.Time {
	if in.StatusTransitions == nil {
		return unix(in.Created)
	}
	return unix(cmp.Or(in.StatusTransitions.PaidAt, in.Created))
}

func chargeOf(intent *stripe.PaymentIntent) *stripe.Charge {
	if intent == nil {
		return nil
	}
	return intent.LatestCharge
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

func priceIDs(p *stripe.Price) (price, product string) {
	if p == nil {
		return "", ""
	}
	if p.Product != nil {
		product = p.Product.ID
	}
	return p.ID, product
}

// unix reads Stripe's null, which decodes as 0, as the zero time.
func unix(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}
