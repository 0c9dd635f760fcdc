// Package triagetest runs a small shop on the runtime, PostgreSQL and the
// simulator, for tests of the tools that look into one.
package triagetest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
	"github.com/tillproof/tillproof/triage"
)

// A Shop grants 100 credits for each payment, and sends a receipt. It has no
// worker: Work does what is due.
type Shop struct {
	URL, API string // of the database, and of the simulator
	Pool     *pgxpool.Pool
	Sim      *stripesim.Sim
	Billing  *billing.Billing[pgx.Tx]
	Desk     *triage.Desk
	Receipts atomic.Int64 // attempts to send one

	t         testing.TB
	failures  sync.Map // errors by account, or by the topic "receipt"
	delivered map[string]bool
}

// New opens a shop. The package's TestMain must call pgtest.Main.
func New(t testing.TB) *Shop {
	t.Helper()
	s := &Shop{t: t, URL: pgtest.URL(t), delivered: map[string]bool{}}
	var err error
	s.Pool, err = pgxpool.New(t.Context(), s.URL)
	s.Must(err)
	t.Cleanup(s.Pool.Close)
	store := postgres.New(s.Pool)
	s.Must(store.Migrate(t.Context()))
	s.Exec(`create table credits (account text, delta bigint)`)

	s.Sim, err = stripesim.New(stripesim.Config{Catalog: []stripesim.Price{
		{ID: "price_pack", Name: "Pack", Amount: 1000},
		{ID: "price_pro", Name: "Pro", Amount: 2000, Interval: "month", Features: []string{"reports"}},
	}})
	s.Must(err)
	api := httptest.NewServer(s.Sim.Handler(stripesim.Hooks{}))
	t.Cleanup(api.Close)
	s.API = api.URL

	s.Billing, err = billing.New(store, billing.Config[pgx.Tx]{
		APIKey: s.Sim.APIKey(), APIBase: s.API, Secrets: []string{s.Sim.WebhookSecret()},
		Since: time.Unix(1, 0), RateLimit: 10_000, Logger: slog.New(slog.DiscardHandler),
		Inbox:    true,
		Tuning:   tillproof.Tuning{Backoff: time.Hour, Poll: 20 * time.Millisecond},
		Account:  func(_ context.Context, _ pgx.Tx, b billing.Buyer) (string, error) { return b.Reference, nil },
		Payment:  s.payment,
		Customer: func(context.Context, pgx.Tx, billing.Customer) error { return nil },
	})
	s.Must(err)
	s.Billing.Outbox("receipt", tillproof.Sender{Send: func(context.Context, tillproof.Message) error {
		s.Receipts.Add(1)
		return s.failure("receipt")
	}})
	s.Desk = store.Triage()
	s.Desk.Stripe = s.Billing
	return s
}

func (s *Shop) payment(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
	delta, err := p.Grant(ctx, "credits", 100)
	if err = errors.Join(err, s.failure(p.Account)); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `insert into credits values ($1, $2)`, p.Account, delta); err != nil {
		return err
	}
	return s.Billing.Enqueue(ctx, tx, tillproof.Message{Topic: "receipt", Key: "receipt:" + p.ID, Body: []byte(p.Email)})
}

// Fail has the payments of an account, or else the topic "receipt", end in err.
func (s *Shop) Fail(name string, err error) { s.failures.Store(name, err) }

// Break is Fail with a permanent error.
func (s *Shop) Break(name, text string) { s.Fail(name, tillproof.Permanent(errors.New(text))) }

func (s *Shop) failure(name string) error {
	stored, _ := s.failures.Load(name)
	err, _ := stored.(error)
	return err
}

// Buy has a new customer buy a price for an account, and works its events.
func (s *Shop) Buy(account, price string) stripesim.Purchase {
	s.t.Helper()
	return s.Checkout(stripesim.SessionParams{
		Customer:  s.Sim.NewCustomer(stripesim.CustomerParams{Email: account + "@example.com"}),
		Reference: account, Prices: []string{price},
	})
}

// Checkout pays a session, and works its events.
func (s *Shop) Checkout(params stripesim.SessionParams) stripesim.Purchase {
	s.t.Helper()
	session, err := s.Sim.NewSession(params)
	s.Must(err)
	p, err := s.Sim.Pay(session, stripesim.PayOptions{})
	s.Must(err)
	s.Work()
	return p
}

// Refund refunds part of a purchase, and works its events.
func (s *Shop) Refund(p stripesim.Purchase, amount int64) string {
	s.t.Helper()
	refund, err := s.Sim.Refund(p.Charge, amount)
	s.Must(err)
	s.Work()
	return refund
}

// Work delivers the new events, and does all that is due.
func (s *Shop) Work() {
	s.t.Helper()
	for _, e := range s.Sim.Events() {
		if !s.delivered[e.ID] {
			s.delivered[e.ID] = true
			s.Deliver(e.Body(s.Sim.APIVersion()))
		}
	}
	s.Must(s.Billing.Drain(s.t.Context()))
}

// Deliver signs a payload and posts it to the webhook.
func (s *Shop) Deliver(body []byte) {
	s.t.Helper()
	req, reply := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Stripe-Signature", stripesim.Sign(body, time.Now(), s.Sim.WebhookSecret()))
	if s.Billing.ServeHTTP(reply, req); reply.Code != http.StatusOK {
		s.t.Fatalf("the webhook answered %d: %s", reply.Code, reply.Body)
	}
}

// Credits returns an account's balance.
func (s *Shop) Credits(account string) (n int) {
	s.t.Helper()
	s.Must(s.Pool.QueryRow(s.t.Context(), `select coalesce(sum(delta), 0) from credits where account = $1`, account).Scan(&n))
	return n
}

// Exec runs SQL on the shop's database.
func (s *Shop) Exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.Pool.Exec(s.t.Context(), sql, args...)
	s.Must(err)
}

// Must ends the test on an error.
func (s *Shop) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
