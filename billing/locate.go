package billing

import (
	"context"
	"regexp"
	"strings"

	"github.com/tillproof/tillproof"
)

var (
	stripeID = regexp.MustCompile(`^([a-z]+)_\w+$`)

	prefixPaths = map[string]string{
		"cs": "checkout/sessions", "in": "invoices", "sub": "subscriptions", "pi": "payment_intents",
		"ch": "charges", "py": "charges", "re": "refunds", "pyr": "refunds", "dp": "disputes", "du": "disputes",
	}
)

// Locate asks Stripe for the payments, or else the customer, that an object
// belongs to. It finds none for an id that Stripe does not know.
func (o *Operator[Tx]) Locate(ctx context.Context, id string) ([]string, error) {
	match := stripeID.FindStringSubmatch(id)
	if match == nil || prefixPaths[match[1]] == "" {
		return nil, nil
	}
	r := o.stripe.reader(tillproof.Urgent)
	var object ids
	if err := r.get(ctx, "/v1/"+prefixPaths[match[1]]+"/"+id, nil, &object); missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if object.Object == "payment_intent" {
		object.PaymentIntent = object.ID
	}
	switch {
	case object.payment() != "":
		return []string{object.payment()}, nil
	case object.Object == "invoice":
		return []string{object.ID}, nil
	case object.PaymentIntent != "":
		if payments, err := r.paidBy(ctx, object.PaymentIntent); err != nil || len(payments) > 0 {
			return payments, err
		}
	}
	return strings.Fields(object.Customer), nil
}
