package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

// What [Config.Account] returns when it has no account to name.
//
//nolint:revive,staticcheck // They are answers rather than failures, as fs.SkipDir is.
var (
	// NotYet says that the account may be about to exist. Nothing is recorded,
	// and the question is asked again with backoff until the work is parked.
	NotYet = errors.New("billing: no account yet")

	// NotOurs says that this is another product's business. The event is
	// acknowledged, and the question is asked again only if Stripe sends more.
	NotOurs = errors.New("billing: not ours")
)

// A Buyer is all that Stripe knows of whose a payment or customer is. Any field
// may be empty.
type Buyer struct {
	// Customer is the Stripe customer (cus_…). A guest has none.
	Customer         string
	CustomerMetadata map[string]string

	// Email is as the buyer typed it, and unverified.
	Email string

	// Session is the Checkout Session that began the purchase, and Reference is
	// its client_reference_id. Where none did, Account is asked with each of the
	// customer's completed sessions until it names an account.
	Session         string
	Reference       string
	SessionMetadata map[string]string

	// SubscriptionMetadata is that of the invoiced, or else the newest, subscription.
	SubscriptionMetadata map[string]string

	// Prices are the ids of what was bought, to tell your sales from others'.
	Prices []string
}

// origin is what a Checkout Session says of its buyer.
type origin struct {
	Session      string            `json:"session"`
	Reference    string            `json:"reference,omitzero"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	Subscription string            `json:"subscription,omitzero"` // that it began
}

func originOf(s *stripe.CheckoutSession) origin {
	o := origin{Session: s.ID, Reference: s.ClientReferenceID, Metadata: s.Metadata}
	if s.Subscription != nil {
		o.Subscription = s.Subscription.ID
	}
	return o
}

func buyerOf(c *stripe.Customer) Buyer {
	if c == nil {
		return Buyer{}
	}
	return Buyer{Customer: c.ID, CustomerMetadata: c.Metadata, Email: c.Email}
}

// origins returns the session that began a subscription or, if none did, all of
// the customer's: those that began subscriptions first, then newest first.
func (r *reader) origins(ctx context.Context, customer, subscription string) ([]origin, error) {
	query := url.Values{"customer": {customer}, "status": {"complete"}}
	if customer == "" {
		query = url.Values{"subscription": {subscription}}
	}
	sessions, err := list[stripe.CheckoutSession](ctx, r, "/v1/checkout/sessions", query)
	var subscribed, others []origin
	for _, s := range sessions {
		switch {
		case s.Subscription == nil:
			others = append(others, originOf(&s))
		case s.Subscription.ID == subscription:
			return []origin{originOf(&s)}, nil
		default:
			subscribed = append(subscribed, originOf(&s))
		}
	}
	return slices.Concat(subscribed, others), err
}

// invoiceOrigins spares a renewal its read if the customer's record has the session.
func (b *Billing[Tx]) invoiceOrigins(ctx context.Context, r *reader, p Payment) ([]origin, error) {
	customer, err := load[customerState](ctx, b.store, kindCustomer, p.Customer)
	if err != nil || customer.value.Origin.Subscription == p.Subscription {
		return []origin{customer.value.Origin}, err
	}
	return r.origins(ctx, p.Customer, p.Subscription)
}

// findAccount returns the buyer's account and the origin that named it. With a
// nil error, no account means NotOurs.
func (b *Billing[Tx]) findAccount(ctx context.Context, tx Tx, buyer Buyer, origins []origin) (string, origin, error) {
	if len(origins) == 0 {
		origins = []origin{{}}
	}
	var waiting error
	for _, o := range origins {
		buyer.Session, buyer.Reference, buyer.SessionMetadata = o.Session, o.Reference, o.Metadata
		account, err := b.cfg.Account(ctx, tx, buyer)
		switch {
		case errors.Is(err, NotOurs):
		case errors.Is(err, NotYet):
			waiting = cmp.Or(waiting, err)
		case err != nil:
			return "", origin{}, fmt.Errorf("billing: Account: %w", err)
		case account == "":
			return "", origin{}, tillproof.Permanent(errors.New("billing: Account returned an empty id; return NotYet or NotOurs instead"))
		default:
			return account, o, nil
		}
	}
	return "", origin{}, waiting
}

// lockAccounts makes the handlers of one account commit one at a time.
func (b *Billing[Tx]) lockAccounts(ctx context.Context, tx Tx, accounts ...string) error {
	for _, account := range slices.Compact(slices.Sorted(slices.Values(accounts))) {
		if account == "" {
			continue
		}
		if err := b.store.Lock(ctx, tx, "account:"+account); err != nil {
			return err
		}
	}
	return nil
}
