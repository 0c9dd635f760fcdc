package billing

import (
	"context"
	"fmt"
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

func chargeOf(intent *stripe.PaymentIntent) *stripe.Charge {
	if intent == nil {
		return nil
	}
	return intent.LatestCharge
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
