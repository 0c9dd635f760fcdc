package checks

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/conformance/specimens"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/shell"
)

// The test binary is also the app.
func TestMain(m *testing.M) {
	apps := map[string]func([]string) error{"specimen": specimens.Main, "toy": toy}
	if len(os.Args) > 1 && apps[os.Args[1]] != nil {
		if err := apps[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	pgtest.Main(m)
}

func self(t *testing.T, args ...string) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return shell.Join(append([]string{path}, args...)...)
}

func load(t *testing.T, yaml string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tillproof.yaml")
	if err := os.WriteFile(path, []byte(yaml+"database: "+strconv.Quote(pgtest.URL(t))+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func specimen(t *testing.T, name string) *config.Config {
	t.Helper()
	return load(t, string(specimens.Config(name, self(t, "specimen"))))
}

func run(t *testing.T, cfg *config.Config, o Options) map[string]report.Check {
	t.Helper()
	r, err := Run(t.Context(), cfg, o)
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]report.Check{}
	for _, c := range r.Checks {
		results[c.ID] = c
	}
	return results
}

func only(ids ...string) Options { return Options{Only: ids} }

func want(t *testing.T, c report.Check, verdict report.Verdict, reason string) {
	t.Helper()
	if c.Verdict != verdict || !strings.Contains(c.Reason, reason) {
		var text strings.Builder
		_ = (&report.Report{Checks: []report.Check{c}}).WriteText(&text)
		t.Errorf("want %s with %q in the reason, got:\n%s", verdict, reason, &text)
	}
}
