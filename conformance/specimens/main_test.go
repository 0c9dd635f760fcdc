package specimens_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
)

var (
	seeds   = flag.Uint64("seeds", 1, "run the matrix with each seed from 1 to this")
	full    = flag.Bool("full", false, "run every check on every specimen")
	explore = flag.Duration("explore", 0, "also explore each specimen for this long")
	apps    = flag.Int("apps", 6, "how many specimens run at once")
	stories = flag.Bool("stories", false, "log the story of each flaw's failure")
)

// The test binary is also the app.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "specimen" {
		if err := specimens.Main(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// Under the race detector each setup and repair would sleep for a second as it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	pgtest.Main(m)
}

// load writes a specimen's config, with more lines at its end, and loads it.
func load(t *testing.T, s specimens.Specimen, more string) *conformance.Config {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := "'" + strings.ReplaceAll(self, "'", `'\''`) + "' specimen"
	path := filepath.Join(t.TempDir(), conformance.DefaultPath)
	if err := os.WriteFile(path, append(specimens.Config(s.Name, command), more...), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := conformance.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func run(t *testing.T, s specimens.Specimen, opts conformance.Options) *conformance.Report {
	t.Helper()
	report, err := conformance.Run(t.Context(), load(t, s, "database: "+strconv.Quote(pgtest.URL(t))+"\n"), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// each runs a subtest for each specimen and seed. A run mostly waits, so -parallel, which follows the
// number of cores, would be too low a limit; and a high one would use up PostgreSQL's connections.
func each(t *testing.T, all []specimens.Specimen, test func(t *testing.T, s specimens.Specimen, seed uint64)) {
	var wg sync.WaitGroup
	slots := make(chan struct{}, *apps)
	for seed := uint64(1); seed <= *seeds; seed++ {
		for _, s := range all {
			slots <- struct{}{}
			wg.Go(func() {
				defer func() { <-slots }()
				t.Run(fmt.Sprintf("%s/seed=%d", s.Name, seed), func(t *testing.T) { test(t, s, seed) })
			})
		}
	}
	wg.Wait()
}

// explain is what a user would read about one check.
func explain(c conformance.Check) string {
	var text strings.Builder
	_ = (&conformance.Report{Checks: []conformance.Check{c}}).WriteText(&text)
	return text.String()
}
