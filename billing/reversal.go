package billing

import (
	"context"
	"net/url"

	"github.com/stripe/stripe-go/v85"
)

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
