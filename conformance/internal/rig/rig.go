// Package rig is the machinery under the checks. It surrounds an app with a
// simulated Stripe and a fault proxy, and plays trials against it.
//
// A trial is one story on a fresh account, written as straight-line code and
// run on its own goroutine. Ordinary steps of many trials share the stage; a
// trial that places a fault has the stage to itself; waiting needs no stage,
// so hundreds of trials sit out one recovery period together.
package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/steps"
	"github.com/tillproof/tillproof/internal/pgtemp"
	"github.com/tillproof/tillproof/stripesim"
)

// Rig is a running app with everything around it.
type Rig struct {
	Config *config.Config

	ctx       context.Context
	cancel    context.CancelCauseFunc
	sim       *stripesim.Sim
	db        *pgxpool.Pool
	steps     steps.Runner
	client    *http.Client
	instances []*instance
	closers   []func()

	stage     gate
	turn      atomic.Uint32 // spreads requests over the instances
	acting    sync.Mutex    // one action that may create Stripe objects at a time
	repairing sync.Mutex    // a repair may well do nothing while another runs
	sleepers  sleepers

	mu sync.Mutex // guards these, and the fields of each Trial that traffic touches
	traffic
	habits
}

// Start brings up PostgreSQL, the simulator and the app. An error means that the suite cannot run.
func Start(ctx context.Context, cfg *config.Config, seed uint64, allowRemote bool, progress func(stage string)) (_ *Rig, err error) {
	if err := RefuseHarm(cfg, allowRemote); err != nil {
		return nil, err
	}
	r := &Rig{Config: cfg, traffic: newTraffic(), habits: habits{tail: minLag, async: true}}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.client = &http.Client{
		Timeout:   10*time.Second + 3*cfg.App.Recovery,
		Transport: &http.Transport{MaxIdleConnsPerHost: maxRequests, IdleConnTimeout: time.Second},
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()

	// A database that outlives the run remembers its ids, so a repeated seed must not repeat them.
	if cfg.Database != "" {
		seed = rand.Uint64()
	}
	if r.sim, err = stripesim.New(SimConfig(cfg, seed)); err != nil {
		return nil, err
	}
	if err := r.sim.AddPrice(foreignPack); err != nil {
		return nil, err
	}
	if err := r.sim.AddPrice(foreignPlan); err != nil {
		return nil, err
	}
	progress("starting PostgreSQL")
	database, err := r.openDatabase()
	if err != nil {
		return nil, err
	}
	for i := range cfg.App.Instances {
		in, err := r.wire(fmt.Sprintf("app %d", i+1), database)
		if err != nil {
			return nil, err
		}
		r.instances = append(r.instances, in)
		if !r.Managed() {
			break
		}
	}
	if cfg.App.Setup != "" {
		progress("running app.setup")
		if err := r.setUp(); err != nil {
			return nil, err
		}
	}
	progress("starting the app")
	defer r.forgetStartUp()
	// One after another, since apps that migrate as they start seldom expect company.
	for _, in := range r.instances {
		if err := r.launch(in); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// SimConfig is the Stripe account that a config describes.
func SimConfig(cfg *config.Config, seed uint64) stripesim.Config {
	c := stripesim.Config{
		Seed:          seed,
		APIKey:        cfg.Stripe.SecretKey,
		WebhookSecret: cfg.Stripe.WebhookSecret,
		APIVersion:    cfg.Stripe.APIVersion,
		Events:        cfg.Stripe.Events,
	}
	for _, item := range cfg.Catalog {
		c.Catalog = append(c.Catalog, stripesim.Price{
			ID: item.Price, Name: item.Name, Amount: item.Amount, Interval: item.Interval, Features: item.Features,
			Product: item.Product, Metadata: item.Metadata,
		})
	}
	return c
}

func (r *Rig) openDatabase() (string, error) {
	url := r.Config.Database
	if url == "" {
		server, err := pgtemp.Start(r.ctx, pgtemp.Options{})
		if err != nil {
			return "", err
		}
		r.closers = append(r.closers, func() { server.Close() })
		url = server.URL()
	}
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		return "", fmt.Errorf("database: %w", err)
	}
	pool.MaxConns = 6
	if r.db, err = pgxpool.NewWithConfig(r.ctx, pool); err != nil {
		return "", fmt.Errorf("database: %w", err)
	}
	r.closers = append(r.closers, r.db.Close)
	r.steps = steps.Runner{DB: r.db, Dir: r.Config.Dir}
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	if err := r.db.Ping(ctx); err != nil {
		return "", fmt.Errorf("database: %w", err)
	}
	return url, nil
}

// Close stops all that Start started.
func (r *Rig) Close() {
	r.cancel(context.Canceled)
	var apps errgroup.Group
	for _, in := range r.instances {
		if in.process != nil {
			apps.Go(func() error { in.process.Close(); return nil })
		}
	}
	_ = apps.Wait()
	for _, stop := range slices.Backward(r.closers) {
		stop()
	}
	r.client.CloseIdleConnections()
}

// Err says why the run cannot go on, or is nil.
func (r *Rig) Err() error { return context.Cause(r.ctx) }

// Managed reports whether the suite started the app, and so may kill it.
func (r *Rig) Managed() bool { return r.Config.App.URL == "" }

// Sends reports whether the app's endpoint is subscribed to an event type.
func (r *Rig) Sends(eventType string) bool {
	return r.Config.Stripe.Events == nil || slices.Contains(r.Config.Stripe.Events, eventType)
}

// Accepts reports whether the app has ever answered 2xx to an event of a type.
func (r *Rig) Accepts(eventType string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted[eventType]
}

// Sleep waits for d, and reports false if the run ends first.
func (r *Rig) Sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.ctx.Done():
		return false
	}
}

// forgetStartUp keeps migrations from passing for proof that the server itself uses the proxy.
func (r *Rig) forgetStartUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trips, r.stripeCalls = 0, 0
}
