package billing

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/store"
)

// A Customer is all that an account has at Stripe now. Checkout can make several
// Stripe customers for one account; their subscriptions and entitlements are
// joined here, so that news of one never erases what another pays for.
type Customer struct {
	Account string

	// ID is the Stripe customer (cus_…) that was just read. It is empty if that
	// customer was deleted, or is no longer this account's.
	ID string

	// Subscriptions are all of them, ended ones too, newest first.
	Subscriptions []Subscription

	// Entitlements are the lookup keys of the active features, sorted.
	Entitlements []string
}

// Active returns the subscriptions that give access and have one of the prices.
// Name your prices if another product shares the Stripe account; with none
// given, any price will do.
func (c Customer) Active(prices ...string) []Subscription {
	wanted := func(item Item) bool { return len(prices) == 0 || slices.Contains(prices, item.Price) }
	return slices.DeleteFunc(slices.Clone(c.Subscriptions), func(s Subscription) bool {
		return !s.Active || !slices.ContainsFunc(s.Items, wanted)
	})
}

// PeriodEnd is the latest period end among [Customer.Active] subscriptions, or
// the zero time if there are none.
func (c Customer) PeriodEnd(prices ...string) time.Time {
	var end time.Time
	for _, s := range c.Active(prices...) {
		for _, item := range s.Items {
			if item.PeriodEnd.After(end) {
				end = item.PeriodEnd
			}
		}
	}
	return end
}

// syncCustomer brings one customer up to date, under its lease.
func (b *Billing[Tx]) syncCustomer(ctx context.Context, w *tillproof.Work[Tx]) error {
	if !b.scope.Customers {
		return fmt.Errorf("%w: there is no Config.Customer", tillproof.ErrIgnored)
	}
	last, err := load[customerState](ctx, b.store, kindCustomer, w.Key)
	if err != nil {
		return err
	}
	r := b.stripe.reader(w.Priority)
	customer, subscriptions, err := r.customer(ctx, w.Key)
	if err != nil {
		return err
	}
	state := customerState{Subscriptions: subscriptions}
	if !customer.Deleted && !b.cfg.SkipEntitlements {
		if state.Entitlements, err = r.entitlements(ctx, w.Key); err != nil {
			return err
		}
	}
	origins := []origin{last.value.Origin}
	if last.account == "" {
		if origins, err = r.origins(ctx, w.Key, ""); err != nil && (!customer.Deleted || !missing(err)) {
			return err
		}
	}

	return w.Commit(ctx, func(ctx context.Context, tx Tx) error {
		next := record[customerState]{key: w.Key, customer: w.Key, value: state}
		next.account, next.value.Origin, err = b.findAccount(ctx, tx, subscriber(customer, subscriptions), origins)
		if errors.Is(err, NotYet) && last.account != "" {
			// The app may drop its link to a customer before the cancellation arrives.
			next.account, next.value.Origin = last.account, last.value.Origin
		} else if err != nil {
			return err
		}
		next.value.NotOurs = next.account == ""
		if err := b.lockAccounts(ctx, tx, last.account, next.account); err != nil {
			return err
		}
		if err := b.store.Put(ctx, tx, next.encode(kindCustomer)); err != nil {
			return err
		}
		if last.account != next.account {
			if err := b.applyCustomer(ctx, tx, Customer{Account: last.account}); err != nil {
				return err
			}
		}
		c := Customer{Account: next.account}
		if !customer.Deleted {
			c.ID = w.Key
		}
		return b.applyCustomer(ctx, tx, c)
	})
}

// applyCustomer fills c from the records of its account, if it has one, and
// hands it to the app.
func (b *Billing[Tx]) applyCustomer(ctx context.Context, tx Tx, c Customer) error {
	if c.Account == "" {
		return nil
	}
	records, err := decode[customerState](b.store.RecordsIn(ctx, tx, store.RecordQuery{Kind: kindCustomer, Account: c.Account}))
	if err != nil {
		return err
	}
	c.Entitlements = []string{} // Drivers send a nil slice as NULL, which no SQL comparison matches.
	for _, r := range records {
		c.Subscriptions = append(c.Subscriptions, r.value.Subscriptions...)
		c.Entitlements = append(c.Entitlements, r.value.Entitlements...)
	}
	for i, s := range c.Subscriptions {
		c.Subscriptions[i].Active = b.cfg.Policy.active(s)
	}
	sortSubscriptions(c.Subscriptions)
	slices.Sort(c.Entitlements)
	c.Entitlements = slices.Compact(c.Entitlements)
	return b.cfg.Customer(ctx, tx, c)
}

func subscriber(c *stripe.Customer, subscriptions []Subscription) Buyer {
	buyer := buyerOf(c)
	for i, s := range subscriptions {
		if i == 0 {
			buyer.SubscriptionMetadata = s.Metadata
		}
		for _, item := range s.Items {
			buyer.Prices = append(buyer.Prices, item.Price)
		}
	}
	return buyer
}

// customer reads a customer with every subscription.
func (r *reader) customer(ctx context.Context, id string) (*stripe.Customer, []Subscription, error) {
	listed, listErr := list[*stripe.Subscription](ctx, r, "/v1/subscriptions", url.Values{
		"customer": {id}, "status": {"all"}, "expand[]": {"data.customer"},
	})
	if listErr != nil && !missing(listErr) {
		return nil, nil, listErr
	}
	customer := new(stripe.Customer)
	if len(listed) > 0 && listed[0].Customer != nil {
		customer = listed[0].Customer
	} else if err := r.get(ctx, "/v1/customers/"+url.PathEscape(id), nil, customer); err != nil {
		return nil, nil, err
	}
	// Only Stripe's word that the customer was deleted makes a 404 mean "has nothing".
	if listErr != nil && !customer.Deleted {
		return nil, nil, listErr
	}
	subscriptions := make([]Subscription, len(listed))
	for i, s := range listed {
		var err error
		if subscriptions[i], err = r.subscription(ctx, s); err != nil {
			return nil, nil, err
		}
	}
	sortSubscriptions(subscriptions)
	return customer, subscriptions, nil
}

func (r *reader) entitlements(ctx context.Context, customer string) ([]string, error) {
	entitlements, err := list[stripe.EntitlementsActiveEntitlement](ctx, r, "/v1/entitlements/active_entitlements", url.Values{"customer": {customer}})
	var keys []string
	for _, e := range entitlements {
		keys = append(keys, e.LookupKey)
	}
	slices.Sort(keys)
	return slices.Compact(keys), err
}
