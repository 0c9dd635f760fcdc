package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
)

// Test runs the suite on the app that the config at path describes, with one subtest for each check.
// A subtest fails when its check would make `tillproof check` exit with an error. A check that is
// excused by skip or known_failing is skipped. The flags -run and -skip choose among the checks.
func Test(t *testing.T, path string, opts Options) {
	t.Helper()
	cfg, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	ids, err := opts.selection()
	if err != nil {
		t.Fatal(err)
	}
	stories := opts.Explore > 0 || opts.Replay != ""
	if stories {
		ids = []string{exploreID}
	} else if ids == nil {
		ids = CheckIDs()
	}

	// The checks share one run. Each subtest that go test chooses signs up for it,
	// and t.Parallel then holds the subtest until the calling test has returned.
	var chosen []string
	result := &Report{}
	for _, id := range ids {
		t.Run(id, func(t *testing.T) {
			chosen = append(chosen, id)
			t.Parallel()
			judge(t, result, id)
		})
	}
	if chosen == nil {
		return
	}
	if !stories {
		opts.Only = chosen
	}
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok {
		// At its deadline go test exits at once, with no time to clean up.
		margin := min(10*time.Second, time.Until(deadline)/10)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline.Add(-margin), errors.New("go test's -timeout is near"))
		defer cancel()
	}
	r, err := Run(ctx, cfg, opts)
	if err != nil {
		t.Fatal(err)
	}
	result = r
}

func judge(t *testing.T, r *Report, id string) {
	i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == id })
	if i < 0 {
		t.Skip("the suite could not run")
	}
	switch c := r.Checks[i]; {
	case c.ExitCode() == report.ExitUnproven:
		t.Error("Unproven, and not under skip: " + report.Explain(c))
	case c.ExitCode() != 0:
		t.Error(report.Explain(c))
	case c.Verdict != Pass:
		t.Skip(report.Explain(c))
	default:
		t.Log(report.Explain(c))
	}
}
