package conformance_test

import (
	"testing"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/internal/nodetest"
)

// The suite must find real bugs in code that was written without it:
// @supabase/stripe-sync-engine 0.48.5, with its default options.
func TestFindsTheBugsOfStripeSyncEngine(t *testing.T) {
	nodetest.Install(t, "testdata")
	cfg, err := conformance.Load("testdata/syncengine/tillproof.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]conformance.Verdict{
		"baseline":  conformance.Pass,
		"signature": conformance.Pass,
		// It stores the event's embedded list, which stops at ten.
		"entitlement-paging": conformance.Fail,
		// It applies a summary of any age, and drops a subscription's second event of one second.
		"stale-event": conformance.Fail,
	}
	opts := conformance.Options{Seed: 1}
	for id := range want {
		opts.Only = append(opts.Only, id)
	}
	report, err := conformance.Run(t.Context(), cfg, opts)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Checks) != len(want) {
		t.Fatalf("%d checks were judged, want %d", len(report.Checks), len(want))
	}
	for _, c := range report.Checks {
		if c.Verdict != want[c.ID] {
			t.Errorf("%s: %s, want %s: %s", c.ID, c.Verdict, want[c.ID], c.Reason)
		}
		if f := c.Failure; c.Verdict == conformance.Fail && (!f.Repeated || len(f.Story) == 0 || f.Expected == f.Found) {
			t.Errorf("%s: the failure gives a maintainer nothing to act on: %+v", c.ID, f)
		}
	}
}
