package billing

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/store"
)

// The kinds of subject. Customers and payments have records; the next two only
// lead to them, and the last is never worked.
const (
	kindCustomer = "customer"
	kindPayment  = "payment"
	kindIntent   = "payment_intent"
	kindObject   = "object"
	kindNote     = "billing"
)

// A record is a typed [store.Record]. Its zero value stands for none.
type record[T any] struct {
	key, customer, account string
	updated                time.Time
	value                  T
}

func (r record[T]) exists() bool { return !r.updated.IsZero() }

// paymentState is what was last applied of a payment.
type paymentState struct {
	money
	// Applied is set once Config.Payment has run, last with Kept.
	Applied bool  `json:"applied,omitzero"`
	Kept    int64 `json:"kept,omitzero"`
	// Imported is where an earlier handler left the payment.
	Imported *money `json:"imported,omitzero"`
	// InFlight marks one that began before Since but was not granted then.
	InFlight bool `json:"in_flight,omitzero"`
	NotOurs  bool `json:"not_ours,omitzero"`
}

// granted says whether this or an earlier handler has given what was bought.
func (s paymentState) granted() bool { return s.Applied || s.Imported != nil }

// behind says whether a paid payment has news that the app has not had.
func (s paymentState) behind(now money) bool {
	return !s.NotOurs && (!s.granted() || s.money != now)
}

// customerState is what was last applied of a customer.
type customerState struct {
	Origin        origin         `json:"origin,omitzero"`
	Subscriptions []Subscription `json:"subscriptions,omitempty"`
	Entitlements  []string       `json:"entitlements,omitempty"`
	NotOurs       bool           `json:"not_ours,omitzero"`
}

func (r record[T]) encode(kind string) store.Record {
	value, _ := json.Marshal(r.value) // Strings, numbers and Stripe's dates always encode.
	return store.Record{Subject: tillproof.Subject{Kind: kind, Key: r.key}, Customer: r.customer, Account: r.account, Value: value}
}

// decode takes the results of a call for records.
func decode[T any](rows []store.Record, err error) ([]record[T], error) {
	if err != nil {
		return nil, err
	}
	records := make([]record[T], len(rows))
	for i, row := range rows {
		records[i] = record[T]{key: row.Key, customer: row.Customer, account: row.Account, updated: row.Updated}
		if err := json.Unmarshal(row.Value, &records[i].value); err != nil {
			return nil, fmt.Errorf("billing: the record of %s: %w", row.Subject, err)
		}
	}
	return records, nil
}

// loadAll returns those of the keys' records that exist.
func loadAll[T, Tx any](ctx context.Context, s tillproof.Store[Tx], kind string, keys []string) (map[string]record[T], error) {
	if len(keys) == 0 {
		return nil, nil
	}
	records, err := decode[T](s.Records(ctx, store.RecordQuery{Kind: kind, Keys: keys}))
	byKey := make(map[string]record[T], len(records))
	for _, r := range records {
		byKey[r.key] = r
	}
	return byKey, err
}

func load[T, Tx any](ctx context.Context, s tillproof.Store[Tx], kind, key string) (record[T], error) {
	records, err := loadAll[T](ctx, s, kind, []string{key})
	r := records[key]
	r.key = key
	return r, err
}

// snapshot returns every record of a kind.
func snapshot[T, Tx any](ctx context.Context, s tillproof.Store[Tx], kind string) (map[string]record[T], error) {
	all := map[string]record[T]{}
	query := store.RecordQuery{Kind: kind, Limit: 1000}
	for {
		records, err := decode[T](s.Records(ctx, query))
		if len(records) == 0 {
			return all, err
		}
		for _, r := range records {
			all[r.key] = r
		}
		query.After = records[len(records)-1].key
	}
}
