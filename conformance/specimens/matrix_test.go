package specimens_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
)

// narrowed holds the checks that a variant gets without -full: those on which it differs from its design.
var narrowed = map[string][]string{
	"advisory-lock-strict": policyChecks,
	"leased-inbox-strict":  policyChecks,
	"autocommit-strict":    policyChecks,
	"only-subscriptions":   {"twin-events", "repeat-purchase", "one-time-payment", "delayed-payment", "refunds", "disputes", "remote-effects", "missed-events"},
	"own-checkout":         {"duplicate-delivery", "multiple-subscriptions", "delayed-payment", "unlinked-customer", "foreign-events"},
	"integer-ids":          {"duplicate-delivery", "unlinked-customer", "foreign-events"},
}

var policyChecks = []string{"subscription-credits", "failed-renewal", "refunds", "disputes"}

// chosen is the checks that a specimen gets. None means all.
func chosen(s specimens.Specimen) []string {
	switch {
	case *full:
		return nil
	case !s.Sound():
		return []string{s.Check}
	}
	return narrowed[s.Name]
}

// subjects are all specimens or, with -short, one small app that takes the suite through each of its faults.
func subjects() []specimens.Specimen {
	return slices.DeleteFunc(specimens.All(), func(s specimens.Specimen) bool { return testing.Short() && s.Name != "only-packs" })
}

func TestMatrix(t *testing.T) {
	each(t, subjects(), func(t *testing.T, s specimens.Specimen, seed uint64) {
		only := chosen(s)
		report := run(t, s, conformance.Options{Only: only, Seed: seed})
		if only == nil {
			only = conformance.CheckIDs()
		}
		for _, id := range only {
			i := slices.IndexFunc(report.Checks, func(c conformance.Check) bool { return c.ID == id })
			switch {
			case i < 0:
				t.Errorf("the report lacks %s", id)
			case s.Sound():
				judgeSound(t, s, report.Checks[i])
			default:
				judgeFlawed(t, s, report.Checks[i])
			}
		}
	})
}

func judgeSound(t *testing.T, s specimens.Specimen, c conformance.Check) {
	lacks, skips := s.Skips[c.ID]
	switch {
	case c.Verdict == conformance.Fail:
		t.Errorf("a false alarm:\n%s", explain(c))
	case skips && (c.Verdict != conformance.Skipped || !strings.Contains(c.Reason, lacks)):
		t.Errorf("want SKIPPED with %q in the reason:\n%s", lacks, explain(c))
	case !skips && c.Verdict != conformance.Pass:
		t.Errorf("want PASS:\n%s", explain(c))
	case c.Unproven != nil:
		t.Logf("%s leaves unproven: %q", c.ID, c.Unproven)
	}
}

func judgeFlawed(t *testing.T, s specimens.Specimen, c conformance.Check) {
	switch failed := c.Verdict == conformance.Fail; {
	case c.ID == s.Check && !failed:
		t.Errorf("a miss. %s\n%s", s.About, explain(c))
	case !failed:
	case c.ID != s.Check && !slices.Contains(s.Also, c.ID):
		t.Errorf("blames a check that the flaw has no bearing on. %s\n%s", s.About, explain(c))
	case c.Failure == nil || len(c.Failure.Story) == 0 || c.Failure.Fix == "" || c.Failure.Expected == c.Failure.Found:
		t.Errorf("the failure is not explained:\n%s", explain(c))
	case *stories && c.ID == s.Check:
		t.Logf("%s\n%s", s.About, explain(c))
	case c.ID != s.Check:
		t.Logf("also fails %s", c.ID)
	}
}

// TestExplore logs how long random stories take to find each flaw. They must find four in five, and
// nothing in a sound app.
func TestExplore(t *testing.T) {
	if *explore == 0 {
		t.Skip("a sweep; run it with -explore 60s")
	}
	var tried, found atomic.Int64
	each(t, specimens.All(), func(t *testing.T, s specimens.Specimen, seed uint64) {
		report := run(t, s, conformance.Options{Explore: *explore, Seed: seed})
		c := report.Checks[len(report.Checks)-1]
		if s.Sound() {
			judgeSound(t, s, c)
			return
		}
		tried.Add(1)
		result := "missed"
		if report.Checks[0].Verdict == conformance.Fail { // its own, or the baseline's, which then comes first
			found.Add(1)
			result = report.Duration.Round(100 * time.Millisecond).String()
		}
		t.Logf("| %s | %s | %s | %d |", s.Name, s.Check, result, c.Trials)
	})
	t.Logf("found %d of %d", found.Load(), tried.Load())
	if 5*found.Load() < 4*tried.Load() {
		t.Error("want at least four in five")
	}
}
