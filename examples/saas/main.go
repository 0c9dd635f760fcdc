// Saas is a small shop on tillproof's billing package. It sells a credit pack and
// two plans.
//
//	saas migrate   creates the tables
//	saas serve     runs the shop
//	saas catchup   applies the events that never arrived
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/stripe/stripe-go/v85"
	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/billing"
)

// opened is before the shop's first sale. A shop with an earlier handler would
// put its cutover here.
var opened = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

//go:embed schema.sql
var schema string

type shop[Tx any] struct {
	settings
	database[Tx]
	billing *billing.Billing[Tx]
	stripe  *stripe.Client
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := strings.Join(os.Args[1:], " ")
	cfg, err := readSettings()
	switch {
	case err != nil:
	case cfg.driver == "pgx":
		err = run(ctx, command, cfg, openPgx)
	case cfg.driver == "sql":
		err = run(ctx, command, cfg, openSQL)
	default:
		err = fmt.Errorf("SAAS_DRIVER is %q, not pgx or sql", cfg.driver)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run[Tx any](ctx context.Context, command string, cfg settings, open func(context.Context, string) (database[Tx], error)) error {
	db, err := open(ctx, cfg.databaseURL)
	if err != nil {
		return err
	}
	defer db.close()

	s := &shop[Tx]{settings: cfg, database: db, stripe: newStripe(cfg)}
	s.billing, err = billing.New(db.store, billing.Config[Tx]{
		APIKey:   cfg.apiKey,
		Secrets:  []string{cfg.secret},
		Since:    opened,
		Account:  s.findUser,
		Payment:  s.applyPayment,
		Customer: s.applyCustomer,

		// All optional.
		APIBase: cfg.apiBase, Inbox: cfg.inbox, RateLimit: cfg.rateLimit, Tuning: cfg.tuning,
	})
	if err != nil {
		return err
	}
	s.billing.Outbox("receipt", billing.PostHTTP(cfg.mailer, nil))

	switch command {
	case "migrate":
		if _, err := db.db.ExecContext(ctx, schema); err != nil {
			return err
		}
		return db.store.Migrate(ctx)
	case "serve":
		return s.serve(ctx)
	case "catchup":
		if _, err := s.billing.CatchUp(ctx, opened); err != nil {
			return err
		}
		return s.billing.Drain(ctx)
	}
	return errors.New("usage: saas migrate | serve | catchup")
}

func (s *shop[Tx]) serve(ctx context.Context) error {
	server := &http.Server{Addr: s.listen, Handler: s.routes(), ReadTimeout: 30 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.billing.Run(ctx) })
	group.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	group.Go(func() error {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}

func newStripe(cfg settings) *stripe.Client {
	backend := &stripe.BackendConfig{}
	if cfg.apiBase != "" {
		backend.URL = &cfg.apiBase
	}
	return stripe.NewClient(cfg.apiKey, stripe.WithBackends(stripe.NewBackendsWithConfig(backend)))
}
