package rig

import (
	"slices"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

func TestEnvironmentReplacesInheritedSecrets(t *testing.T) {
	t.Setenv("POSTGRES_PRISMA_URL", "postgresql://production.invalid/shop")
	t.Setenv("PAYMENTS_KEY", "sk_test_theirs")
	t.Setenv("SIGNING", "whsec_theirs")
	t.Setenv("REGION", "north")
	const proxy = "postgres://u:p@127.0.0.1:5000/d"
	cfg := &config.Config{App: config.App{Env: map[string]string{"URL": "http://localhost:${PORT}/${REGION}"}}}
	env := Environment(cfg, Wiring{Port: "80", Database: proxy, SecretKey: "sk_test_ours", WebhookSecret: "whsec_ours"})
	for _, want := range []string{
		"POSTGRES_PRISMA_URL=" + proxy, "PAYMENTS_KEY=sk_test_ours", "SIGNING=whsec_ours", "PGPORT=5000", "URL=http://localhost:80/north",
	} {
		if !slices.Contains(env, want) {
			t.Errorf("the environment lacks %s", want)
		}
	}
}

// No connection is made here: the guard reads only the config.
func TestRemoteTargetsNeedAFlag(t *testing.T) {
	for _, test := range []struct {
		cfg     config.Config
		refused bool
	}{
		{config.Config{Database: "postgres://db.invalid/shop"}, true},
		{config.Config{Database: "postgres://localhost,db.invalid/shop"}, true},
		{config.Config{Database: "postgres://localhost/shop?host=db.invalid"}, true},
		{config.Config{App: config.App{URL: "http://app.invalid"}}, true},
		{config.Config{Database: "postgres://[::1]/shop", App: config.App{URL: "http://LocalHost:3000"}}, false},
		{config.Config{Database: "postgres:///shop?host=/run/postgresql"}, false},
	} {
		err := RefuseHarm(&test.cfg, false)
		if (err != nil) != test.refused || err != nil && !strings.Contains(err.Error(), "--allow-remote") {
			t.Errorf("%s%s: got %v", test.cfg.Database, test.cfg.App.URL, err)
		}
		if err := RefuseHarm(&test.cfg, true); err != nil {
			t.Errorf("%s%s with the flag: %v", test.cfg.Database, test.cfg.App.URL, err)
		}
	}
}
