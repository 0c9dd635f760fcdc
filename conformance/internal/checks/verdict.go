package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// verdict judges a check by its trials. A wrong state outweighs whatever was left unproven.
func (p *play) verdict() report.Check {
	result := report.Check{ID: p.id, Verdict: report.Skipped}
	if p.afterwards != nil {
		p.afterwards()
	}
	var missed []string
	for _, t := range p.trials {
		switch {
		case t.excuse != "":
		case t.control != nil && !t.control.sound():
			why := t.control.excuse
			if t.control.Result == rig.Unproven {
				why = t.control.Reason
			}
			p.doubt(t, why)
		case t.Missed:
			missed = append(missed, t.Reason)
		case t.Result == rig.Unproven:
			p.doubt(t, t.Reason)
		case t.late && !t.Told:
			p.leaves("%s: the app was too slow for the story to come to its end", t.name)
		default:
			result.Trials++
		}
	}
	if failures := p.failures(false); len(failures) > 0 {
		return failed(result, failures[0], len(failures), p.fix)
	}
	for _, t := range p.failures(true) {
		p.lacks(t.deferred > 0, "app.recovery (%v) is shorter than the app's real lease or backoff, which is about %v: raise it, or shorten the lease for this run",
			p.Config.App.Recovery, t.deferred.Round(time.Second))
	}
	for _, t := range p.failures(true) {
		p.lacks(t.rerun != nil && t.rerun.Result != rig.Right,
			"app.recovery (%v) is shorter than the app's real lease or backoff: %q came right only after more than five such periods", p.Config.App.Recovery, t.name)
	}
	if len(missed) > 0 {
		fired := slices.ContainsFunc(p.trials, func(t *trial) bool { return t.Faulted() })
		p.lacks(!fired, "no fault fired: %s", missed[0])
	}
	p.lacks(result.Trials == 0, "there was nothing to exercise: no event changed what the observers show")
	if result.Reason = p.skipped; result.Reason == "" {
		slices.Sort(missed)
		result.Verdict, result.Reason, result.Unproven = report.Pass, p.holds, slices.Concat(p.notes, slices.Compact(missed))
	}
	return result
}

// doubt records why a trial proves nothing.
func (p *play) doubt(t *trial, why string) {
	if t.optional {
		p.leaves("%s: %s", t.name, why)
	} else {
		p.lacks(true, "%s", why)
	}
}

func failed(result report.Check, t *trial, count int, fix string) report.Check {
	repeated := t.rerun != nil && t.rerun.wrong()
	if repeated {
		t = t.rerun // its story has no other trial's traffic in it
	}
	result.Verdict = report.Fail
	result.Reason = fmt.Sprintf("expected %s, found %s", t.Expected, t.Found)
	result.Failure = &report.Failure{
		Trial: t.name, Story: t.Story(), Expected: t.Expected, Found: t.Found,
		Fix: fix, Failed: count, Repeated: repeated,
	}
	return result
}
