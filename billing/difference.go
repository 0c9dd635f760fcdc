package billing

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Difference is a payment or customer that is not as it was last applied.
type Difference struct {
	ID      string  `json:"id"`
	Account string  `json:"account,omitzero"`
	Problem Problem `json:"problem"`

	// Ours and Stripe describe the two sides, for a person.
	Ours   string `json:"ours"`
	Stripe string `json:"stripe"`

	// Revokes says that going by Stripe would take something away.
	Revokes bool `json:"revokes"`
}

// Problem is a kind of [Difference].
type Problem string

const (
	// Missed is something at Stripe that was never applied. Repair mends it.
	Missed Problem = "missed"
	// Stale has changed at Stripe since it was applied. Repair mends it.
	Stale Problem = "stale"
	// NotImported is a payment from before [Config.Since]. Import mends it.
	NotImported Problem = "not_imported"
	// NotAtStripe was applied, but Stripe does not list it. It is left alone.
	NotAtStripe Problem = "not_at_stripe"
)

func describeAll(subscriptions []Subscription) string {
	var parts []string
	for _, s := range subscriptions {
		facts := []string{s.ID + " " + s.Status}
		for _, item := range s.Items {
			facts = append(facts, fmt.Sprintf("%d × %s until %s", item.Quantity, item.Price, item.PeriodEnd.Format(time.DateOnly)))
		}
		if !s.CancelAt.IsZero() {
			facts = append(facts, "ends "+s.CancelAt.Format(time.DateOnly))
		}
		parts = append(parts, strings.Join(facts, ", "))
	}
	return cmp.Or(strings.Join(parts, "; "), "no subscription")
}

func (m money) describe() string {
	return fmt.Sprintf("paid %d, refunded %d, disputed %d, lost %d", m.Amount, m.Refunded, m.Disputed, m.Lost)
}
