package rig

import (
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

var (
	liveKey     = regexp.MustCompile(`\b[sr]k_live_\w`)
	testKey     = regexp.MustCompile(`^[sr]k_test_`)
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
)

// Wiring tells an app where its port, database and Stripe are.
type Wiring struct {
	Port, Database                       string
	StripeBase, SecretKey, WebhookSecret string
}

// Environment is the suite's own environment with app.env and the wiring laid
// over it. An inherited database URL or Stripe secret is replaced under any
// name, so that the app cannot wander off to a real one.
func Environment(cfg *config.Config, w Wiring) []string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case name == "PGHOSTADDR", name == "PGSERVICE":
			continue
		case postgresURL.MatchString(value):
			value = w.Database
		case testKey.MatchString(value):
			value = w.SecretKey
		case strings.HasPrefix(value, "whsec_"):
			value = w.WebhookSecret
		}
		env[name] = value
	}
	ours := map[string]string{
		"PORT": w.Port, "DATABASE_URL": w.Database, "PGSSLMODE": "disable",
		"STRIPE_API_BASE": w.StripeBase, "STRIPE_SECRET_KEY": w.SecretKey, "STRIPE_WEBHOOK_SECRET": w.WebhookSecret,
	}
	if db, err := pgconn.ParseConfig(w.Database); err == nil {
		maps.Copy(ours, map[string]string{
			"PGHOST": db.Host, "PGPORT": strconv.Itoa(int(db.Port)),
			"PGUSER": db.User, "PGPASSWORD": db.Password, "PGDATABASE": db.Database,
		})
	}
	maps.Copy(env, ours)
	inherited := maps.Clone(env)
	for name, value := range cfg.App.Env {
		env[name] = config.Expand(value, func(name string) string { return inherited[name] })
	}

	list := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// RefuseHarm stops a run that could reach real money or somebody's real data.
func RefuseHarm(cfg *config.Config, allowRemote bool) error {
	for _, pair := range append(os.Environ(), Environment(cfg, Wiring{SecretKey: cfg.Stripe.SecretKey})...) {
		if name, value, _ := strings.Cut(pair, "="); liveKey.MatchString(value) {
			return fmt.Errorf("%s holds a live Stripe key, which the app would inherit; unset it, the suite needs no key", name)
		}
	}
	if allowRemote {
		return nil
	}
	const advice = "%s is on %s, not on this machine's loopback; the suite writes to it and breaks it on purpose, so pass --allow-remote only if it is disposable"
	if u, err := url.Parse(cfg.App.URL); err == nil && cfg.App.URL != "" && !loopback(u.Hostname()) {
		return fmt.Errorf(advice, "app.url", u.Hostname())
	}
	if cfg.Database == "" {
		return nil
	}
	db, err := pgconn.ParseConfig(cfg.Database)
	if err != nil {
		return fmt.Errorf("database: %w", err)
	}
	for _, host := range append(db.Fallbacks, &pgconn.FallbackConfig{Host: db.Host}) {
		if !loopback(host.Host) && !strings.HasPrefix(host.Host, "/") {
			return fmt.Errorf(advice, "database", host.Host)
		}
	}
	return nil
}

func loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
