package specimens

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// books is what the database held when a repair began.
type books struct {
	Accounts      map[string]bool
	Customers     map[string]bool
	ReceiptDue    map[string]bool // by payment, for every payment
	Subscriptions map[string]subscriptionRow
	Features      map[string][]string // by customer
}

func (b books) recorded(payment string) bool {
	_, ok := b.ReceiptDue[payment]
	return ok
}

func (a *app) soundAudits() {
	a.audits = map[kind]func(context.Context, books) ([]job, error){
		sessionJob: a.auditSessions,
		invoiceJob: a.auditInvoices,
		subscriptionsJob: func(ctx context.Context, b books) ([]job, error) {
			return a.auditSubscriptions(ctx, b, "status", "all")
		},
	}
}

// repair compares Stripe's lists with the database, and gives whatever may differ to the webhook's own path.
func (a *app) repair(ctx context.Context) error {
	text, _, err := one[string](ctx, a.db, `select json_build_object(
		'Accounts', (select json_object_agg(id, true) from accounts),
		'Customers', (select json_object_agg(id, true) from customers),
		'ReceiptDue', (select json_object_agg(id, receipt_due) from payments),
		'Subscriptions', (select json_object_agg(id, subscriptions) from subscriptions),
		'Features', (select json_object_agg(customer, features) from entitlements))::text`)
	if err != nil {
		return err
	}
	var b books
	if err := json.Unmarshal([]byte(text), &b); err != nil {
		return err
	}
	var g errgroup.Group
	for _, audit := range a.audits {
		g.Go(func() error {
			jobs, err := audit(ctx, b)
			if err != nil {
				return err
			}
			return a.submit(ctx, jobs...)
		})
	}
	return g.Wait()
}

func (a *app) auditSessions(ctx context.Context, b books) ([]job, error) {
	reversed := map[string]bool{}
	for _, path := range []string{"/v1/refunds", "/v1/disputes"} {
		reversals, err := list[ids](ctx, a.stripe, path)
		if err != nil {
			return nil, err
		}
		for _, r := range reversals {
			reversed[r.PaymentIntent] = true
		}
	}
	sessions, err := list[plainSession](ctx, a.stripe, "/v1/checkout/sessions", "status", "complete")
	var jobs []job
	for _, s := range sessions {
		ours := b.Accounts[s.Reference] || b.Customers[s.Customer]
		unlinked := s.Customer != "" && !b.Customers[s.Customer]
		unsettled := s.paidOnce() && (!b.recorded(s.ID) || b.ReceiptDue[s.ID] || reversed[s.PaymentIntent])
		if ours && (unlinked || unsettled) {
			jobs = append(jobs, job{sessionJob, s.ID, repairRun})
		}
	}
	return jobs, err
}

func (a *app) auditInvoices(ctx context.Context, b books) ([]job, error) {
	invoices, err := list[invoice](ctx, a.stripe, "/v1/invoices", "status", "paid")
	var jobs []job
	for _, in := range invoices {
		if in.paysPeriod() && b.Customers[in.Customer] && !b.recorded(in.ID) {
			jobs = append(jobs, job{invoiceJob, in.ID, repairRun})
		}
	}
	return jobs, err
}

func (a *app) auditSubscriptions(ctx context.Context, b books, filter ...string) ([]job, error) {
	all, err := list[subscription](ctx, a.stripe, "/v1/subscriptions", filter...)
	if err != nil {
		return nil, err
	}
	var jobs []job
	subscribers := map[string]bool{}
	for _, sub := range all {
		if !b.Customers[sub.Customer] {
			continue
		}
		subscribers[sub.Customer] = true
		if a.rowOf(sub) != b.Subscriptions[sub.ID] {
			jobs = append(jobs, job{subscriptionsJob, sub.Customer, repairRun})
		}
	}

	// Stripe lists entitlements only by customer.
	var (
		g  errgroup.Group
		mu sync.Mutex
	)
	g.SetLimit(4)
	for customer := range subscribers {
		g.Go(func() error {
			j := job{entitlementsJob, customer, repairRun}
			features, err := a.features(ctx, j)
			if !slices.Equal(features, b.Features[customer]) {
				mu.Lock()
				defer mu.Unlock()
				jobs = append(jobs, j)
			}
			return err
		})
	}
	err = g.Wait()
	return jobs, err
}
