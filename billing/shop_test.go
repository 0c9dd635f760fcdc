package billing_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

func TestMain(m *testing.M) {
	code := pgtest.Run(m)
	stopExamples()
	os.Exit(code)
}

const pack, pro, premium = "price_pack", "price_pro", "price_max"

var catalog = []stripesim.Price{
	{ID: pack, Amount: 1000},
	{ID: pro, Amount: 2000, Interval: "month", Features: []string{"api"}},
	{ID: premium, Amount: 5000, Interval: "month", Features: []string{"api", "sso"}},
}

type config = billing.Config[pgx.Tx]

// A shop is an app on billing, with its own database and its own Stripe.
type shop struct {
	*testing.T
	*billing.Billing[pgx.Tx]
	cfg   config
	pool  *pgxpool.Pool
	store *postgres.Store[pgx.Tx]
	sim   *stripesim.Sim

	ahead         atomic.Int64 // how far Stripe's clock is from ours
	before, after atomic.Pointer[func(*stripesim.Call) stripesim.Fault]

	mu        sync.Mutex
	credits   map[string]int64 // the price list
	payments  []billing.Payment
	customers []billing.Customer
	sent      int // events that deliverNew has seen
}

func newShop(t *testing.T, changes ...func(*config)) *shop {
	t.Helper()
	s := &shop{T: t, credits: map[string]int64{pack: 500, pro: 1000, premium: 3000}}
	s.pool = must(pgxpool.New(t.Context(), pgtest.URL(t)+"&pool_max_conns=8"))
	t.Cleanup(s.pool.Close)
	s.store = postgres.New(s.pool)
	check(s.store.Migrate(t.Context()))
	must(s.pool.Exec(t.Context(), `create table users (id text primary key, customer text unique,
		credits bigint not null default 0, access bool not null default false, features text[] not null default '{}')`))

	s.sim = must(stripesim.New(stripesim.Config{Catalog: catalog, Now: s.now}))
	s.cfg = config{
		APIKey: s.sim.APIKey(), APIBase: s.serve(s.sim), Secrets: []string{s.sim.WebhookSecret()},
		Since:   time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC),
		Account: findUser, Payment: s.applyPayment, Customer: s.applyCustomer,
		RateLimit: 1e6, CallTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler),
		Tuning: tillproof.Tuning{Wait: time.Minute, Poll: 10 * time.Millisecond, Backoff: time.Millisecond, MaxBackoff: 20 * time.Millisecond},
	}
	s.restart(changes...)
	return s
}

func (s *shop) now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }

func (s *shop) serve(sim *stripesim.Sim) string {
	hook := func(p *atomic.Pointer[func(*stripesim.Call) stripesim.Fault]) func(*stripesim.Call) stripesim.Fault {
		return func(c *stripesim.Call) stripesim.Fault {
			if fn := p.Load(); fn != nil {
				return (*fn)(c)
			}
			return stripesim.NoFault
		}
	}
	server := httptest.NewServer(sim.Handler(stripesim.Hooks{Before: hook(&s.before), After: hook(&s.after)}))
	s.Cleanup(server.Close)
	return server.URL
}

func (s *shop) restart(changes ...func(*config)) {
	for _, change := range changes {
		change(&s.cfg)
	}
	s.Billing = must(billing.New(s.store, s.cfg))
}

// operator is what the command line has: a database and a key.
func (s *shop) operator() *billing.Operator[pgx.Tx] {
	return must(billing.NewOperator(s.store, config{
		APIKey: s.cfg.APIKey, APIBase: s.cfg.APIBase, RateLimit: s.cfg.RateLimit, CallTimeout: s.cfg.CallTimeout,
		Tuning: s.cfg.Tuning, Logger: s.cfg.Logger,
	}))
}

// work starts the workers, until the test ends.
func (s *shop) work() {
	done := make(chan error)
	b := s.Billing
	go func() { done <- b.Run(s.Context()) }()
	s.Cleanup(func() { <-done })
}

func findUser(ctx context.Context, tx pgx.Tx, b billing.Buyer) (id string, err error) {
	err = tx.QueryRow(ctx, `select id from users where customer = $1 or id = $2`, b.Customer, b.Reference).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", billing.NotOurs
	}
	return id, err
}

func (s *shop) applyPayment(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
	var full int64
	s.mu.Lock()
	s.payments = append(s.payments, p)
	for _, line := range p.Lines {
		full += s.credits[line.Price] * line.Quantity
	}
	s.mu.Unlock()
	delta, err := p.Grant(ctx, "credits", full)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update users set credits = credits + $2 where id = $1`, p.Account, delta)
	return err
}

func (s *shop) applyCustomer(ctx context.Context, tx pgx.Tx, c billing.Customer) error {
	s.mu.Lock()
	s.customers = append(s.customers, c)
	s.mu.Unlock()
	_, err := tx.Exec(ctx, `update users set access = $2, features = $3 where id = $1`, c.Account, len(c.Active()) > 0, c.Entitlements)
	return err
}

// visitor adds a user who has no Stripe customer.
func (s *shop) visitor(id string) { s.exec(`insert into users (id) values ($1)`, id) }

// user adds a user and returns their Stripe customer.
func (s *shop) user(id string) string {
	customer := s.sim.NewCustomer(stripesim.CustomerParams{Email: id + "@example.com"})
	s.exec(`insert into users (id, customer) values ($1, $2)`, id, customer)
	return customer
}

func (s *shop) exec(query string, args ...any) { must(s.pool.Exec(s.Context(), query, args...)) }

func (s *shop) buy(customer string, prices ...string) stripesim.Purchase {
	return s.checkout(stripesim.SessionParams{Customer: customer, Prices: prices}, stripesim.PayOptions{})
}

func (s *shop) checkout(p stripesim.SessionParams, o stripesim.PayOptions) stripesim.Purchase {
	return must(s.sim.Pay(must(s.sim.NewSession(p)), o))
}

func (s *shop) post(body []byte) int {
	req := httptest.NewRequestWithContext(s.Context(), http.MethodPost, "/", bytes.NewReader(body))
	req.Header.Set("Stripe-Signature", stripesim.Sign(body, time.Now(), s.sim.WebhookSecret()))
	w := httptest.NewRecorder()
	s.ServeHTTP(w, req)
	return w.Code
}

func (s *shop) send(e *stripesim.Event) int { return s.post(e.Body(s.sim.APIVersion())) }

func (s *shop) deliver(events ...*stripesim.Event) {
	s.Helper()
	for _, e := range events {
		if status := s.send(e); status != http.StatusOK {
			s.Errorf("%s got %d", e.Type, status)
		}
		s.sim.Delivered(e)
	}
}

// news returns the events made since it was last called.
func (s *shop) news() []*stripesim.Event {
	events := slices.Clone(s.sim.Events()[s.sent:])
	s.sent += len(events)
	return events
}

func (s *shop) deliverNew() {
	s.Helper()
	s.deliver(s.news()...)
}

func (s *shop) settle(kind, key string) error {
	return s.Settle(s.Context(), tillproof.Signal{Subject: tillproof.Subject{Kind: kind, Key: key}})
}

func (s *shop) drain() { check(s.Drain(s.Context())) }

func only(events []*stripesim.Event, eventType string) *stripesim.Event {
	return events[slices.IndexFunc(events, func(e *stripesim.Event) bool { return e.Type == eventType })]
}

type state struct {
	Credits  int64
	Access   bool
	Features []string
}

func (s *shop) state(id string) (got state) {
	check(s.pool.QueryRow(s.Context(), `select credits, access, features from users where id = $1`, id).Scan(&got.Credits, &got.Access, &got.Features))
	return got
}

func (s *shop) want(id string, want state) {
	s.Helper()
	same(s.T, "state of "+id, want, s.state(id))
}

func same[T any](t *testing.T, what string, want, got T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(opts, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
