package rig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/stripesim"
)

// maxSteps bounds the routine steps kept of one trial, since an app may loop for ever.
const maxSteps = 300

// A log is the story of a trial as it will be told if the trial fails. Rig.mu guards it.
type log struct{ steps []*report.Step }

func (l *log) detail(step *report.Step) {
	if len(l.steps) < maxSteps {
		l.steps = append(l.steps, step)
	}
}

func (l *log) fault(step *report.Step, what string) {
	step.Fault, step.Detail = what, false
	if !slices.Contains(l.steps, step) {
		l.steps = append(l.steps, step)
	}
}

func (t *Trial) tell(step *report.Step) *report.Step {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	step.Text = t.prefix + step.Text
	t.log.steps = append(t.log.steps, step)
	return step
}

// Note adds something that happens at Stripe to the story.
func (t *Trial) Note(format string, args ...any) {
	t.tell(&report.Step{From: report.Stripe, Text: fmt.Sprintf(format, args...)})
}

// briefly runs a stretch of the story, and tells it in one line if nothing in it went amiss.
func (t *Trial) briefly(events []*stripesim.Event, fn func()) {
	t.r.mu.Lock()
	start := len(t.log.steps)
	t.r.mu.Unlock()
	fn()
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	var deliveries []*report.Step
	for _, step := range t.log.steps[start:] {
		if step.Fault != "" || !step.Detail && !strings.HasPrefix(step.Result, "2") {
			return
		}
		if !step.Detail {
			deliveries = append(deliveries, step)
		}
	}
	if len(events) == 0 || len(deliveries) != len(events) {
		return
	}
	line := *deliveries[0]
	if len(events) > 1 {
		line.Text = fmt.Sprintf("%s%d events in turn, the last %s", t.prefix, len(events), events[len(events)-1].Type)
	}
	t.log.steps = append(t.log.steps[:start], &line)
}

// Story is what happened in the trial. Like retries are told once.
func (t *Trial) Story() []report.Step {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	retries := map[string]int{}
	for _, step := range t.log.steps {
		if strings.HasSuffix(step.Text, retried) {
			retries[step.Text+step.Result]++
		}
	}
	var story []report.Step
	told := map[string]bool{}
	skipping := false
	for _, step := range t.log.steps {
		line, key := *step, step.Text+step.Result
		if !line.Detail {
			skipping = told[key] && line.Fault == ""
		}
		if skipping {
			continue
		}
		if n := retries[key]; n > 1 {
			told[key] = true
			line.Result += fmt.Sprintf(", %d times", n)
		}
		story = append(story, line)
	}
	return story
}

// Length counts the lines of the short story, for picking the one that is easiest to read.
func (t *Trial) Length() int {
	return len(slices.DeleteFunc(t.Story(), func(s report.Step) bool { return s.Detail }))
}

func statusText(status int) string {
	if status == 0 {
		return "no answer"
	}
	return strconv.Itoa(status)
}

func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}
