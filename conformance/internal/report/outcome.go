package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/human"
)

// The exit codes. The lowest above zero that applies is the run's.
const (
	ExitFailed   = 1
	ExitUnproven = 2
)

// ApplyLists notes the config's skip and known_failing on the checks that they bear on.
// They change the exit code, never a verdict.
func ApplyLists(r *Report, skip, knownFailing map[string]string) {
	for i := range r.Checks {
		c := &r.Checks[i]
		name, list := "known_failing", knownFailing
		if c.Verdict == Skipped {
			name, list = "skip", skip
		}
		if note, ok := list[c.ID]; ok {
			c.Listed, c.Note = name, note
		}
	}
}

// ExitCode is 1 for a failure that is not known or a known one that now passes,
// 2 for an unproven check that is not listed under skip, and otherwise 0.
func (c Check) ExitCode() int {
	switch listed := c.Listed != ""; {
	case c.Verdict == Fail && !listed, c.Verdict == Pass && listed:
		return ExitFailed
	case c.Verdict == Skipped && !listed:
		return ExitUnproven
	}
	return 0
}

// ExitCode is 1 if that is any check's, else 2 if that is any check's, else 0.
func (r *Report) ExitCode() int {
	for _, code := range []int{ExitFailed, ExitUnproven} {
		if slices.ContainsFunc(r.Checks, func(c Check) bool { return c.ExitCode() == code }) {
			return code
		}
	}
	return 0
}

func (r *Report) count(v Verdict) (n int) {
	for _, c := range r.Checks {
		if c.Verdict == v {
			n++
		}
	}
	return n
}

// The sentences below are shared by every format, so that all of them say the same.

const seedCaveat = "The seed replays tillproof's schedule, not the app's own threads."

func label(v Verdict) string { return strings.ToUpper(string(v)) }

// tally always counts what is unproven, also when that is nothing.
func tally(r *Report) string {
	return fmt.Sprintf("%d passed, %d failed, %d unproven", r.count(Pass), r.count(Fail), r.count(Skipped))
}

func effort(r *Report) string {
	trials := 0
	for _, c := range r.Checks {
		trials += c.Trials
	}
	return fmt.Sprintf("%s in %v, seed %d", human.Count(trials, "trial"), r.Duration.Round(100*time.Millisecond), r.Seed)
}

// verdictLine is a check's reason with all that qualifies it.
func verdictLine(c Check) string {
	parts := []string{c.Reason}
	if len(c.Unproven) > 0 {
		parts = append(parts, "(not exercised: "+strings.Join(c.Unproven, "; ")+")")
	}
	switch {
	case c.Listed == "":
	case c.Verdict == Pass:
		parts = append(parts, "(it passes now: take it out of known_failing)")
	default:
		parts = append(parts, "("+strings.TrimSuffix(c.Listed+": "+c.Note, ": ")+")")
	}
	return oneLine(strings.Join(parts, " "))
}

// objections explains an exit code other than zero.
func objections(r *Report) (lines []string) {
	for _, kind := range []struct {
		verdict Verdict
		intro   string
	}{{Fail, "Failed"}, {Pass, "Passing, but still under known_failing"}, {Skipped, "Unproven, and not under skip"}} {
		var ids []string
		for _, c := range r.Checks {
			if c.Verdict == kind.verdict && c.ExitCode() != 0 {
				ids = append(ids, c.ID)
			}
		}
		if ids != nil {
			lines = append(lines, kind.intro+": "+strings.Join(ids, ", "))
		}
	}
	return lines
}

// spread says how widely and how reliably a check failed.
func spread(c Check) string {
	text := fmt.Sprintf("%d of %s ended wrong", c.Failure.Failed, human.Count(c.Trials, "trial"))
	if c.Failure.Failed > 1 {
		text += "; this is the shortest"
	}
	if !c.Failure.Repeated {
		return text + ". It did not repeat when run alone, so it depends on timing; the wrong state was real."
	}
	return text + "."
}
