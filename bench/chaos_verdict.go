package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/stripesim"
)

// What examples/saas sells.
var (
	shopCatalog = []stripesim.Price{
		{ID: "price_pack", Amount: 1000},
		{ID: "price_pro", Amount: 2000, Interval: "month", Features: []string{"reports", "api"}},
		{ID: "price_max", Amount: 5000, Interval: "month", Features: []string{"reports", "api", "sso"}},
	}
	shopCredits = map[string]int64{"price_pack": 500, "price_pro": 1000, "price_max": 3000}
)

type account struct {
	id, customer string
	sessions     []string
	dropped      bool // one of its events was never delivered

	lost, doubled, stale bool
}

// books hold the accounts, and what the mailer has done.
type books struct {
	mu       sync.Mutex
	accounts []*account
	receipts map[string]int // by session
}

func (b *books) open() (a *account, number uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a = &account{id: fmt.Sprint("user", len(b.accounts))}
	b.accounts = append(b.accounts, a)
	return a, uint64(len(b.accounts))
}

// noteReceipt counts what a mailer that honours Idempotency-Key would send.
func (b *books) noteReceipt(c *stripesim.Call) stripesim.Fault {
	var receipt struct{ Order string }
	if c.Executed && c.Path == "/sink/receipt" && json.Unmarshal(c.Body, &receipt) == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.receipts[receipt.Order]++
	}
	return stripesim.NoFault
}

type holding struct {
	credits, paidUntil int64
	features           string
}

// owed works out from Stripe's state what an account should hold.
func (s *storm) owed(a *account) (h holding) {
	for _, id := range a.sessions {
		if p, _ := s.sim.Session(id); p.Mode == "payment" && p.Paid && p.Dispute != "open" && p.Dispute != "lost" {
			h.credits += shopCredits[p.Prices[0]] * (p.Amount - p.Refunded) / p.Amount
		}
	}
	customer := s.sim.Customer(a.customer)
	for _, sub := range customer.Subscriptions {
		for _, price := range sub.PaidPeriods {
			h.credits += shopCredits[price]
		}
		if sub.Status == "active" || sub.Status == "past_due" {
			h.paidUntil = max(h.paidUntil, sub.PeriodEnd.Unix())
		}
	}
	h.features = strings.Join(slices.Sorted(slices.Values(customer.Entitlements)), " ")
	return h
}

// holdings reads the shop's own table.
func (c *cluster) holdings(ctx context.Context, ids ...string) (map[string]holding, error) {
	rows, _ := c.db.Query(ctx, `
		select id, credits, coalesce(extract(epoch from paid_until), 0)::bigint, array_to_string(features, ' ')
		from users where id = any ($1)`, ids) // ForEachRow returns the error.
	all := map[string]holding{}
	var id string
	var h holding
	_, err := pgx.ForEachRow(rows, []any{&id, &h.credits, &h.paidUntil, &h.features}, func() error {
		all[id] = h
		return nil
	})
	return all, err
}

// judge compares every account with Stripe. Catch-up would also mend an event that
// was acknowledged and then lost, so the accounts that need none are compared
// before it too. No audit runs, since it would mend everything.
func (s *storm) judge(ctx context.Context) error {
	for _, f := range s.kinds {
		f.armed.Store(0)
	}
	whole := slices.DeleteFunc(slices.Clone(s.accounts), func(a *account) bool { return a.dropped })
	if err := s.compare(ctx, whole); err != nil {
		return err
	}
	if err := s.command(ctx, "catchup"); err != nil {
		return err
	}
	return s.compare(ctx, s.accounts)
}

func (s *storm) compare(ctx context.Context, accounts []*account) error {
	if err := s.await(ctx, "an empty queue", `select not exists (select from tillproof.work where kind <> 'job')`); err != nil {
		var left string
		_ = s.db.QueryRow(ctx, `select w::text from tillproof.work w where kind <> 'job' limit 1`).Scan(&left)
		return errors.Join(err, fmt.Errorf("it holds %s", left))
	}
	var ids []string
	for _, a := range accounts {
		ids = append(ids, a.id)
	}
	held, err := s.holdings(ctx, ids...)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := 0
	for _, a := range accounts {
		got, want := held[a.id], s.owed(a)
		lost, doubled := got.credits < want.credits, got.credits > want.credits
		var receipts []int
		for _, id := range a.sessions {
			if p, _ := s.sim.Session(id); p.Mode == "payment" && p.Paid {
				receipts = append(receipts, s.receipts[id])
				lost, doubled = lost || s.receipts[id] == 0, doubled || s.receipts[id] > 1
			}
		}
		stale := got.paidUntil != want.paidUntil || got.features != want.features
		if (lost || doubled || stale) && !a.lost && !a.doubled && !a.stale && shown < 10 {
			fmt.Printf("%s has %+v and the receipts %v; Stripe says %+v\n", a.id, got, receipts, want)
			shown++
		}
		a.lost, a.doubled, a.stale = a.lost || lost, a.doubled || doubled, a.stale || stale
	}
	return nil
}

func (b *books) tally() (lost, doubled, stale int) {
	for _, a := range b.accounts {
		if a.lost {
			lost++
		}
		if a.doubled {
			doubled++
		}
		if a.stale {
			stale++
		}
	}
	return lost, doubled, stale
}
