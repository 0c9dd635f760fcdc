package checks

import (
	"context"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
)

func TestSetUpMistakesStopTheRun(t *testing.T) {
	for name, test := range map[string]struct {
		quirk  string
		change func(*testing.T, *config.Config)
		want   string
	}{
		"a wrong path":         {"", func(_ *testing.T, c *config.Config) { c.App.Webhook = "/nowhere" }, "POST /nowhere answers 404"},
		"a redirect":           {"", func(_ *testing.T, c *config.Config) { c.App.Webhook = "/old" }, "answers 307, a redirect"},
		"Stripe's own address": {"own Stripe", nil, "never reaches the simulator"},
		"no answer":            {"drops", nil, "gets no answer"},
		"a crash at start":     {"", func(_ *testing.T, c *config.Config) { c.App.Start = "echo cannot find module; exit 7" }, "cannot find module"},
		"a failing setup":      {"", func(_ *testing.T, c *config.Config) { c.App.Setup = "echo no such table; exit 1" }, "no such table"},
		"a live key": {"", func(_ *testing.T, c *config.Config) {
			c.App.Env = map[string]string{"PAYMENTS_KEY": "sk_live_" + "x"}
		}, "PAYMENTS_KEY holds a live Stripe key"},
		"a port that is taken": {"", func(t *testing.T, c *config.Config) {
			taken := httptest.NewServer(nil)
			t.Cleanup(taken.Close)
			c.Stripe.Listen = taken.Listener.Addr().String()
		}, "stripe.listen"},
		"another secret": {"", func(t *testing.T, c *config.Config) {
			*c = *specimen(t, "advisory-lock")
			c.App.Env = map[string]string{"STRIPE_WEBHOOK_SECRET": "whsec_another"}
		}, "another signing secret"},
		"another database": {"", func(t *testing.T, c *config.Config) {
			c.App.Setup = "true"
			c.Actions.Account = config.Steps{{SQL: "select"}}
			c.Observe.Credits = config.Steps{{SQL: "select 0"}}
			c.App.Env = map[string]string{"DATABASE_URL": pgtest.URL(t)}
		}, "bypasses the database proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := toyApp(t, test.quirk)
			if test.change != nil {
				test.change(t, cfg)
			}
			if _, err := Run(t.Context(), cfg, Options{}); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("want an error with %q, got %v", test.want, err)
			}
		})
	}
}

func TestWhatCannotBeJudgedIsSkipped(t *testing.T) {
	observe := func(step config.Step) func(*config.Config) {
		return func(c *config.Config) { c.Observe.Credits = config.Steps{step} }
	}
	for name, test := range map[string]struct {
		quirk  string
		change func(*config.Config)
		want   string
	}{
		"an observer of the wrong shape": {"", observe(config.Step{SQL: "select 'plenty'"}), "plenty"},
		"an observer that fails":         {"", observe(config.Step{SQL: "select credits from nowhere"}), "nowhere"},
		"an observer that calls Stripe":  {"", observe(config.Step{HTTP: "GET /live"}), "makes the app call Stripe"},
		"a route that we lack":           {"rare route", nil, "GET /v1/climate/orders"},
		"a way around the proxy": {"", func(c *config.Config) {
			c.App.Env = map[string]string{"DATABASE_URL": c.Database}
		}, "bypasses the database proxy"},
		"a lease longer than recovery":     {"long lease", nil, "shorter than the app's real lease"},
		"a lease far longer than recovery": {"very long lease", nil, "shorter than the app's real lease"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := toyApp(t, test.quirk)
			if test.change != nil {
				test.change(cfg)
			}
			want(t, run(t, cfg, only("persistence-failure"))["persistence-failure"], report.Skipped, test.want)
		})
	}
}

func TestAttachToARunningApp(t *testing.T) {
	t.Parallel()
	cfg := toyApp(t, "")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	direct, err := pgxpool.New(t.Context(), cfg.Database)
	if err != nil {
		t.Fatal(err)
	}
	defer direct.Close()
	if _, err := direct.Exec(t.Context(), toySchema); err != nil {
		t.Fatal(err)
	}
	proxied := direct.Config()
	proxied.ConnConfig.Port, proxied.ConnConfig.Fallbacks = uint16(free.Addr().(*net.TCPAddr).Port), nil
	db, err := pgxpool.NewWithConfig(context.Background(), proxied)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	app := httptest.NewServer(toyHandler(db, ""))
	defer app.Close()
	cfg.App.Start, cfg.App.URL, cfg.DatabaseListen = "", app.URL, free.Addr().String()

	results := run(t, cfg, only("duplicate-delivery", "persistence-failure", "crash-recovery", "stale-worker"))
	want(t, results["duplicate-delivery"], report.Pass, "")
	want(t, results["persistence-failure"], report.Pass, "")
	want(t, results["crash-recovery"], report.Skipped, "app.start")
	want(t, results["stale-worker"], report.Skipped, "app.start")
}
