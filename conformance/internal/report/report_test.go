package report

import (
	"encoding/json"
	"encoding/xml"
	"flag"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func sample() *Report {
	r := &Report{Seed: 7, Duration: 4321 * time.Millisecond, Checks: []Check{
		{ID: "baseline", Verdict: Pass, Reason: "The state equals Stripe's.", Trials: 2},
		{ID: "duplicate-delivery", Verdict: Fail, Reason: "One purchase was granted twice.", Trials: 9, Failure: &Failure{
			Trial: "two deliveries overlap",
			Story: []Step{
				{From: Buyer, To: Stripe, Text: "pays for price_pack"},
				{From: Stripe, To: "app 1", Text: "checkout.session.completed", Result: "200"},
				{From: "app 1", To: Database, Text: "select true\n\tfrom events where id = $1", Fault: "the reply is held until the other delivery ends"},
				{From: Stripe, To: "app 2", Text: "checkout.session.completed", Result: "200"},
				{From: "app 2", To: Stripe, Text: "GET /v1/checkout/sessions/cs_1", Result: "200", Detail: true},
				{From: "app 2", To: Database, Text: "update accounts set credits = credits + $2, updated_at = now(), version = version + 1 where id = $1 returning credits"},
				{From: "app 1", Text: "wakes"},
			},
			Expected: "credits 500", Found: "credits 1000", Fix: "Record the purchase and grant it in one transaction.",
			Failed: 3, Command: "tillproof check --only duplicate-delivery --seed 7",
		}},
		{ID: "crash-recovery", Verdict: Pass, Reason: "No kill lost a grant.", Trials: 4, Unproven: []string{"after commit"}},
		{ID: "refunds", Verdict: Pass, Reason: "The balance followed the policy.", Trials: 3},
		{ID: "disputes", Verdict: Skipped, Reason: "Add policy.disputes."},
		{ID: "api-versions", Verdict: Skipped, Reason: "Add stripe.also_versions."},
	}}
	ApplyLists(r, map[string]string{"disputes": "settled by support"}, map[string]string{"refunds": "ticket 812"})
	return r
}

const awkward = "</td><img src=x> | ``` \x1b[2J\x00 \u202e ]]> é"

// awkwardSample has that text wherever an app's or a user's words can appear.
func awkwardSample() *Report {
	return &Report{Checks: []Check{{
		ID: "baseline", Verdict: Fail, Reason: awkward + "\n# more", Unproven: []string{awkward}, Listed: "known_failing", Note: awkward,
		Failure: &Failure{
			Trial: awkward, Expected: awkward, Found: awkward, Fix: awkward, Command: awkward,
			Story: []Step{{From: Stripe, To: "app 1", Text: awkward, Result: awkward, Fault: awkward}},
		},
	}}}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	r := sample()
	for name, write := range map[string]func(io.Writer) error{
		"testdata/report.txt": r.WriteText, "testdata/report.xml": r.WriteJUnit, "testdata/report.md": r.WriteMarkdown,
	} {
		got := written(t, write)
		if *update {
			if err := os.WriteFile(name, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(name)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestJSONKeepsItsFieldNames(t *testing.T) {
	var got map[string]any
	if err := json.Unmarshal([]byte(written(t, sample().WriteJSON)), &got); err != nil {
		t.Fatal(err)
	}
	got["checks"] = got["checks"].([]any)[4]
	want := map[string]any{"exit_code": 1.0, "seconds": 4.321, "seed": 7.0, "checks": map[string]any{
		"id": "disputes", "verdict": "skipped", "reason": "Add policy.disputes.", "trials": 0.0, "listed": "skip", "note": "settled by support",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestExitCode(t *testing.T) {
	a := map[string]string{"a": ""}
	for _, tc := range []struct {
		a, b        Verdict
		skip, known map[string]string
		want        int
	}{
		{Pass, Pass, nil, nil, 0},
		{Fail, Pass, nil, nil, 1},
		{Skipped, Pass, nil, nil, 2},
		{Skipped, Fail, nil, nil, 1},
		{Skipped, Pass, a, nil, 0},
		{Pass, Pass, a, nil, 0},
		{Fail, Pass, a, nil, 1},
		{Fail, Pass, nil, a, 0},
		{Fail, Skipped, nil, a, 2},
		{Pass, Pass, nil, a, 1},
		{Skipped, Pass, nil, a, 2},
	} {
		r := &Report{Checks: []Check{{ID: "a", Verdict: tc.a}, {ID: "b", Verdict: tc.b}}}
		ApplyLists(r, tc.skip, tc.known)
		if got := r.ExitCode(); got != tc.want || r.Checks[0].Verdict != tc.a {
			t.Errorf("%+v: exit code %d, verdict %s", tc, got, r.Checks[0].Verdict)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	r := awkwardSample()
	for _, write := range []func(io.Writer) error{r.WriteText, r.WriteJUnit, r.WriteMarkdown, r.WriteHTML} {
		if got := written(t, write); strings.ContainsAny(got, "\x1b\x00\u202e") || !strings.Contains(got, `\u202e`) {
			t.Errorf("control characters are not spelt out in:\n%q", got)
		}
	}
	var junit struct {
		Text string `xml:"testsuite>testcase>skipped"`
	}
	if err := xml.Unmarshal([]byte(written(t, r.WriteJUnit)), &junit); err != nil || junit.Text != Explain(r.Checks[0]) {
		t.Errorf("JUnit reads back as %q, %v", junit.Text, err)
	}
	for line := range strings.Lines(written(t, r.WriteMarkdown)) {
		if !strings.HasPrefix(line, "    ") && regexp.MustCompile("[^\\\\](<img|```)|^# more").MatchString(line) {
			t.Errorf("live markup: %s", line)
		}
	}
}

func TestMeterOffATerminalTellsEachStageOnce(t *testing.T) {
	var out strings.Builder
	m := NewMeter(&out)
	for _, p := range []Progress{{Stage: "starting"}, {"checking", 0, 2}, {"checking", 1, 2}} {
		m.Update(p)
	}
	m.Stop()
	if !regexp.MustCompile(`^\[ *\d+s\] starting\n\[ *\d+s\] checking \(0/2\)\n$`).MatchString(out.String()) {
		t.Errorf("%q", out.String())
	}
}
