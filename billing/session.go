package billing

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/stripe/stripe-go/v85"
)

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
