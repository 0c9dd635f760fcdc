package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

// A liveShop is an app on billing, with its own database and its own Stripe.
type liveShop struct {
	sim    *stripesim.Sim
	config billing.Config[pgx.Tx]
	pool   *pgxpool.Pool
	client *http.Client
	urls   []string // of the replicas' webhooks
	turn   atomic.Uint64
	undo   []func()

	behind  atomic.Int64 // how far Stripe's clock is behind ours
	limited atomic.Int64 // Stripe's 429s
}

// withShop calls fn with a shop that has no replica yet.
func (b *billingBench) withShop(ctx context.Context, fn func(*liveShop) error) (err error) {
	s := &liveShop{client: &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	defer func() {
		for _, undo := range slices.Backward(s.undo) {
			undo()
		}
	}()
	s.sim, err = stripesim.New(stripesim.Config{
		Seed: 1, APIKey: "sk_live_simulated", Catalog: shopCatalog,
		Latency: 150 * time.Millisecond, RateLimit: 100, EndpointRateLimit: 25,
		Now: func() time.Time { return time.Now().Add(-time.Duration(s.behind.Load())) },
	})
	if err != nil {
		return err
	}
	stripe := httptest.NewServer(s.sim.Handler(stripesim.Hooks{After: func(c *stripesim.Call) stripesim.Fault {
		if c.Status == http.StatusTooManyRequests {
			s.limited.Add(1)
		}
		return stripesim.NoFault
	}}))
	s.undo = append(s.undo, stripe.Close)

	b.databases++
	u, err := url.Parse(b.URL() + "&pool_max_conns=16")
	if err != nil {
		return err
	}
	u.Path = fmt.Sprint("shop_", b.databases)
	if err := b.admin(ctx, "create database "+u.Path); err != nil {
		return err
	}
	if s.pool, err = pgxpool.New(ctx, u.String()); err != nil {
		return err
	}
	s.undo = append(s.undo, s.pool.Close)
	_, err = s.pool.Exec(ctx, `create table users (id text primary key, credits bigint not null default 0, paid bool not null default false)`)
	if err := errors.Join(err, postgres.New(s.pool).Migrate(ctx)); err != nil {
		return err
	}

	s.config = billing.Config[pgx.Tx]{
		APIKey: s.sim.APIKey(), APIBase: stripe.URL, Secrets: []string{s.sim.WebhookSecret()},
		Since: time.Now().Add(-time.Minute).Truncate(time.Second), Logger: slog.New(slog.DiscardHandler),
		Account: func(_ context.Context, _ pgx.Tx, b billing.Buyer) (string, error) { return b.Reference, nil },
		Payment: func(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
			delta, err := p.Grant(ctx, "credits", shopCredits[p.Lines[0].Price])
			if err == nil {
				_, err = tx.Exec(ctx, `insert into users (id, credits) values ($1, $2)
					on conflict (id) do update set credits = users.credits + $2`, p.Account, delta)
			}
			return err
		},
		Customer: func(ctx context.Context, tx pgx.Tx, c billing.Customer) error {
			_, err := tx.Exec(ctx, `insert into users (id, paid) values ($1, $2)
				on conflict (id) do update set paid = $2`, c.Account, len(c.Active()) > 0)
			return err
		},
	}
	return fn(s)
}

// serve starts replicas, and waits out their first catch-up.
func (s *liveShop) serve(ctx context.Context, replicas int) error {
	for range replicas {
		b, err := billing.New(postgres.New(s.pool), s.config)
		if err != nil {
			return err
		}
		running, stop := context.WithCancel(ctx)
		var worker sync.WaitGroup
		worker.Go(func() { _ = b.Run(running) }) // It fails only if it is running already.
		server := httptest.NewServer(b)
		s.urls, s.undo = append(s.urls, server.URL), append(s.undo, worker.Wait, server.Close, stop)
	}
	return s.await(ctx, `select count(*) > 0 from tillproof.work where key = 'catch-up' and token is null`)
}

func (s *liveShop) await(ctx context.Context, condition string, args ...any) error {
	return until(ctx, time.Minute, condition, func() (ok bool) {
		return s.pool.QueryRow(ctx, condition, args...).Scan(&ok) == nil && ok
	})
}

// buy makes a purchase and returns its events, undelivered.
func (s *liveShop) buy(user, price string) (stripesim.Purchase, []*stripesim.Event, error) {
	customer := s.sim.NewCustomer(stripesim.CustomerParams{})
	earlier := len(s.sim.Events(customer))
	session, err := s.sim.NewSession(stripesim.SessionParams{Customer: customer, Reference: user, Prices: []string{price}})
	if err != nil {
		return stripesim.Purchase{}, nil, err
	}
	p, err := s.sim.Pay(session, stripesim.PayOptions{})
	return p, s.sim.Events(customer)[earlier:], err
}

func (s *liveShop) renew(p stripesim.Purchase) ([]*stripesim.Event, error) {
	before := len(s.sim.Events(p.Customer))
	_, err := s.sim.Renew(p.Subscription, true)
	return s.sim.Events(p.Customer)[before:], err
}

// deliver sends events until each has a 2xx: at most inFlight at once, and gap apart.
// When ctx ends, those on their way are still answered.
func (s *liveShop) deliver(ctx context.Context, events []*stripesim.Event, inFlight int, gap time.Duration) error {
	var group errgroup.Group
	group.SetLimit(inFlight)
	for _, e := range events {
		group.Go(func() error {
			for body := e.Body(""); ; {
				to := s.urls[s.turn.Add(1)%uint64(len(s.urls))]
				signature := stripesim.Sign(body, time.Now(), s.sim.WebhookSecret())
				if status, _, _ := s.sim.Send(context.WithoutCancel(ctx), s.client, to, body, signature); status/100 == 2 {
					return nil
				}
				if err := pause(ctx, 5*time.Second); err != nil {
					return err
				}
			}
		})
		if pause(ctx, gap) != nil {
			break
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// purchase times a new user's purchase, from its first event until all that it
// buys is in the shop's table.
func (s *liveShop) purchase(ctx context.Context, user, price string) (ms float64, err error) {
	_, events, err := s.buy(user, price)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	began, delivered := time.Now(), make(chan error)
	go func() { delivered <- s.deliver(ctx, events, len(events), 0) }()
	err = s.await(ctx, `select credits = $2 and paid = $3 from users where id = $1`, user, shopCredits[price], price != "price_pack")
	ms = float64(time.Since(began).Milliseconds())
	return ms, errors.Join(err, <-delivered)
}

func modeName(inbox bool) string {
	if inbox {
		return "inbox"
	}
	return "inline"
}
