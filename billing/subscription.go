package billing

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v85"
)

// A Subscription is one of a [Customer]'s.
type Subscription struct {
	ID       string    `json:"id"`
	Customer string    `json:"customer"`
	Created  time.Time `json:"created"`

	// Status is Stripe's: incomplete, incomplete_expired, trialing, active,
	// past_due, unpaid, paused or canceled.
	Status string `json:"status"`

	// Active says whether it gives access: it is active or trialing, or past due
	// under [PastDueKeep].
	Active bool `json:"-"`

	Items []Item `json:"items"`

	// CancelAt is when a scheduled cancellation takes effect, in either of
	// Stripe's billing modes. It and TrialEnd are zero if there is none.
	CancelAt time.Time `json:"cancel_at,omitzero"`
	TrialEnd time.Time `json:"trial_end,omitzero"`

	// CollectionPaused is set while invoices go uncollected, which Status does not show.
	CollectionPaused bool `json:"collection_paused,omitzero"`

	Metadata map[string]string `json:"metadata,omitempty"`
}

// An Item is one price of a [Subscription], with its current period.
type Item struct {
	Price       string    `json:"price"`
	Product     string    `json:"product"`
	Quantity    int64     `json:"quantity"`
	PeriodStart time.Time `json:"period_start"`
	PeriodEnd   time.Time `json:"period_end"`
}

func (p Policy) active(s Subscription) bool {
	return s.Status == "active" || s.Status == "trialing" || s.Status == "past_due" && p.PastDue == PastDueKeep
}

func sortSubscriptions(subscriptions []Subscription) {
	slices.SortFunc(subscriptions, func(a, b Subscription) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
}

// subscription converts s, and reads the items that its embedded list leaves out.
func (r *reader) subscription(ctx context.Context, s *stripe.Subscription) (_ Subscription, err error) {
	var items []*stripe.SubscriptionItem
	if s.Items != nil && !s.Items.HasMore {
		items = s.Items.Data
	} else if items, err = list[*stripe.SubscriptionItem](ctx, r, "/v1/subscription_items", url.Values{"subscription": {s.ID}}); err != nil {
		return Subscription{}, err
	}
	sub := Subscription{
		ID: s.ID, Customer: buyerOf(s.Customer).Customer, Created: unix(s.Created), Status: string(s.Status),
		CancelAt: unix(s.CancelAt), TrialEnd: unix(s.TrialEnd), CollectionPaused: s.PauseCollection != nil,
	}
	if len(s.Metadata) > 0 {
		sub.Metadata = s.Metadata
	}
	for _, si := range items {
		item := Item{Quantity: si.Quantity, PeriodStart: unix(si.CurrentPeriodStart), PeriodEnd: unix(si.CurrentPeriodEnd)}
		item.Price, item.Product = priceIDs(si.Price)
		sub.Items = append(sub.Items, item)
		if s.CancelAtPeriodEnd && sub.CancelAt.IsZero() {
			sub.CancelAt = item.PeriodEnd
		}
	}
	return sub, nil
}
