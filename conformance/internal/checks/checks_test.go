package checks

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/explore"
	"github.com/tillproof/tillproof/conformance/internal/report"
)

func TestEveryCheckIsListedAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, c := range all {
		ids = append(ids, c.id)
		if !strings.Contains(string(page), "| `"+c.id+"` |") {
			t.Errorf("docs/checks.md has no row for %s", c.id)
		}
	}
	if !slices.Equal(ids, config.CheckIDs) {
		t.Errorf("the checks are %v, and the config knows %v", ids, config.CheckIDs)
	}
}

func TestOrders(t *testing.T) {
	for n, count := range []int{0, 0, 1, 5, 23, 23, 23} {
		seen := map[string]bool{}
		for _, order := range orders(n, 1) {
			if slices.IsSorted(order) || len(order) != n {
				t.Errorf("%v is no new order of %d events", order, n)
			}
			seen[fmt.Sprint(order)] = true
		}
		if len(seen) != count {
			t.Errorf("%d events have %d other orders, want %d", n, len(seen), count)
		}
	}
}

func TestABrokenBaselineSkipsWhatBuildsOnIt(t *testing.T) {
	t.Parallel()
	cfg := specimen(t, "advisory-lock")
	cfg.Catalog[slices.IndexFunc(cfg.Catalog, func(i config.Item) bool { return i.Interval != "" })].Credits *= 2
	results := run(t, cfg, only("baseline", "stale-event", "duplicate-delivery", "one-time-payment"))
	want(t, results["baseline"], report.Fail, "expected credits 2000, found credits 1000")
	want(t, results["stale-event"], report.Skipped, "baseline")
	want(t, results["duplicate-delivery"], report.Skipped, "baseline")
	want(t, results["one-time-payment"], report.Pass, "")
}

func TestAPassNeedsAnObserverThatAddsUp(t *testing.T) {
	t.Parallel()
	cfg := specimen(t, "naive")
	cfg.Observe.Credits = nil
	results := run(t, cfg, only("duplicate-delivery", "twin-events", "bookkeeping-failure"))
	for _, c := range results {
		want(t, c, report.Skipped, "observe.credits")
	}
}

func TestExploreShrinksAndReplays(t *testing.T) {
	t.Parallel()
	found := run(t, specimen(t, "naive"), Options{Explore: time.Hour, Seed: 1, SaveDir: t.TempDir()})["explore"]
	if want(t, found, report.Fail, "expected"); t.Failed() {
		return
	}
	story, err := explore.Load(found.Failure.Saved)
	if err != nil || len(story.Moves) > 5 {
		t.Fatalf("want a story of five moves at most, got %v, %v", story, err)
	}
	replay := Options{Replay: found.Failure.Saved}
	want(t, run(t, specimen(t, "naive"), replay)["explore"], report.Fail, "expected")
	want(t, run(t, specimen(t, "advisory-lock"), replay)["explore"], report.Pass, "")
}

func TestExploreFindsNothingInASoundApp(t *testing.T) {
	t.Parallel()
	result := run(t, specimen(t, "autocommit"), Options{Explore: time.Millisecond, Seed: 1, SaveDir: t.TempDir()})["explore"]
	if want(t, result, report.Pass, ""); result.Trials < storiesAtOnce/2 {
		t.Errorf("only %d stories were told to their end: %v", result.Trials, result.Unproven)
	}
}

// Each stage is interrupted as it begins.
func TestAnInterruptedRunEnds(t *testing.T) {
	for _, stage := range []string{"starting the app", "baseline", "duplicates", "kills", "waiting"} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			options := only("duplicate-delivery", "stale-worker")
			options.Progress = func(p report.Progress) {
				if strings.HasPrefix(p.Stage, stage) {
					cancel()
				}
			}
			if r, err := Run(ctx, toyApp(t, ""), options); err == nil {
				t.Errorf("want an error, got the report %v", r)
			}
		})
	}
}
