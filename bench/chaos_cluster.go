package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/internal/app"
	"github.com/tillproof/tillproof/internal/pgproxy"
	"github.com/tillproof/tillproof/internal/pgtemp"
	"github.com/tillproof/tillproof/stripesim"
)

const (
	shopRecovery = 2 * time.Second
	shopLease    = shopRecovery * 6 / 10 // as examples/saas works it out
)

// A cluster is three replicas of examples/saas, behind a proxy to a PostgreSQL
// with a synchronous standby.
type cluster struct {
	primary, standby *pgtemp.Server
	db               *pgxpool.Pool // to whichever takes writes, past the proxy
	replicas         []*replica
	client           *http.Client
	turn             atomic.Uint64

	dir  string
	env  []string // of the shop's commands, which meet no fault
	undo []func()
}

type replica struct {
	*app.Process
	frozen atomic.Bool
}

func startCluster(ctx context.Context, s *storm) (_ *cluster, err error) {
	c := &cluster{client: &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 4 * shoppers}}}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if c.dir, err = os.MkdirTemp("", "tillproof-chaos-"); err != nil {
		return nil, err
	}
	c.undo = append(c.undo, func() { os.RemoveAll(c.dir) })
	build := exec.CommandContext(ctx, "go", "build", "-o", c.dir, "github.com/tillproof/tillproof/examples/saas")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("build examples/saas: %w\n%s", err, output)
	}
	database, err := c.startDatabase(ctx)
	if err != nil {
		return nil, err
	}
	proxy, err := pgproxy.Listen("127.0.0.1:0", database, s.databaseHooks())
	if err != nil {
		return nil, err
	}
	c.undo = append(c.undo, proxy.Close)

	environment := func(database string, hooks stripesim.Hooks) []string {
		stripe := httptest.NewServer(s.sim.Handler(hooks))
		c.undo = append(c.undo, stripe.Close)
		return []string{
			"DATABASE_URL=" + database, "STRIPE_API_BASE=" + stripe.URL, "SAAS_MAILER_URL=" + stripe.URL + "/sink/receipt",
			"STRIPE_SECRET_KEY=" + s.sim.APIKey(), "STRIPE_WEBHOOK_SECRET=" + s.sim.WebhookSecret(),
			"SAAS_RECOVERY=" + shopRecovery.String(), "SAAS_RATE_LIMIT=100000",
		}
	}
	c.env = environment(database, stripesim.Hooks{After: s.noteReceipt})
	if err := c.command(ctx, "migrate"); err != nil {
		return nil, err
	}
	for _, mode := range [][2]string{{"inline", "pgx"}, {"inbox", "pgx"}, {"inline", "sql"}} {
		r := &replica{}
		env := append(environment(proxy.URL(), s.stripeHooks(r)), "SAAS_MODE="+mode[0], "SAAS_DRIVER="+mode[1])
		r.Process, err = app.Start(app.Spec{Command: "exec ./saas serve", Dir: c.dir, Env: func(port int) []string {
			return append(slices.Clip(env), "PORT="+strconv.Itoa(port))
		}})
		if err != nil {
			return nil, err
		}
		c.replicas, c.undo = append(c.replicas, r), append(c.undo, r.Close)
		if err := r.Ready(ctx); err != nil {
			return nil, err
		}
	}
	// The next is half an hour away, so none can mend an account before it is compared.
	return c, c.await(ctx, "the first scheduled catch-up", `
		select true from tillproof.work where kind = 'job' and key = 'catch-up' and token is null and run_at > now() + '20 min'`)
}

// startDatabase returns a URL that follows a failover.
func (c *cluster) startDatabase(ctx context.Context) (_ string, err error) {
	// Frequent checkpoints keep crash recovery short.
	primary, err := pgtemp.Start(ctx, pgtemp.Options{Settings: map[string]string{
		"shared_buffers": "512MB", "checkpoint_timeout": "30s", "wal_keep_size": "1GB", "wal_retrieve_retry_interval": "100ms",
	}})
	if err != nil {
		return "", err
	}
	c.primary, c.undo = primary, append(c.undo, func() { primary.Close() })
	standby, err := primary.Standby(ctx)
	if err != nil {
		return "", err
	}
	c.standby, c.undo = standby, append(c.undo, func() { standby.Close() })

	both, err1 := url.Parse(primary.URL() + "&target_session_attrs=primary")
	second, err2 := url.Parse(standby.URL())
	if err := errors.Join(err1, err2); err != nil {
		return "", err
	}
	both.Host += "," + second.Host
	if c.db, err = pgxpool.New(ctx, both.String()); err != nil {
		return "", err
	}
	c.undo = append(c.undo, c.db.Close)
	for _, sql := range []string{`alter system set synchronous_standby_names = '*'`, `select pg_reload_conf()`} {
		if _, err := c.db.Exec(ctx, sql); err != nil {
			return "", err
		}
	}
	return both.String(), c.awaitStandby(ctx)
}

func (c *cluster) awaitStandby(ctx context.Context) error {
	return c.await(ctx, "a synchronous standby", `select true from pg_stat_replication where sync_state = 'sync'`)
}

// await repeats a statement, through any outage, until it gives true.
func (c *cluster) await(ctx context.Context, what, sql string, args ...any) error {
	var last error
	err := until(ctx, 2*time.Minute, what, func() (ok bool) {
		last = c.db.QueryRow(ctx, sql, args...).Scan(&ok)
		return ok
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

func (c *cluster) close() {
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
}

func (c *cluster) command(ctx context.Context, name string) error {
	cmd := exec.CommandContext(ctx, filepath.Join(c.dir, "saas"), name)
	cmd.Env = c.env
	if output, err := cmd.CombinedOutput(); err != nil {
		return app.WithOutput(fmt.Errorf("saas %s: %w", name, err), string(output))
	}
	return nil
}

// next is the load balancer. It passes over a frozen replica, but not a dead one.
func (c *cluster) next() *replica {
	for {
		if r := c.replicas[c.turn.Add(1)%uint64(len(c.replicas))]; !r.frozen.Load() {
			return r
		}
	}
}

func (c *cluster) crashDatabase(ctx context.Context) error {
	c.primary.Kill()
	return c.primary.Restart(ctx)
}

func (c *cluster) failOver(ctx context.Context) error {
	if err := c.awaitStandby(ctx); err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, c.standby.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	c.primary.Kill()
	c.primary, c.standby = c.standby, nil
	var promoted bool
	if err := conn.QueryRow(ctx, `select pg_promote()`).Scan(&promoted); err != nil || promoted {
		return err
	}
	return errors.New("the standby was not promoted")
}

// crashes reports the replicas that ended without being killed.
func (c *cluster) crashes() (err error) {
	for _, r := range c.replicas {
		if n := r.Exits(); n > 0 {
			err = errors.Join(err, app.WithOutput(fmt.Errorf("a replica ended by itself %d times", n), r.Output()))
		}
	}
	return err
}
