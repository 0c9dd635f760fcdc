package rig

import (
	"fmt"
	"strings"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
)

// A haste is how soon a trap that has not fired is given up.
type haste int

const (
	patient  haste = iota // when the app has had a whole recovery period
	recorded              // when it is well past the pauses of a clean delivery
	hurried               // after a fair chance
)

// awaitTrap waits for a trap to fire, and reports whether it has.
func (t *Trial) awaitTrap(tr *trap, h haste) bool {
	timing := t.r.timing()
	t.watch(t.r.client.Timeout, func(_ pulse, quiet time.Duration) bool {
		limit, answered := t.r.pastRecovery(), t.staging.answered()
		switch {
		case h == hurried && answered:
			limit = timing.tail
		case h == hurried, h == recorded && answered:
			limit = min(limit, 2*timing.tail+2*timing.patience)
		}
		return closed(tr.fired) || quiet >= limit
	})
	if !tr.disarm() {
		return false
	}
	<-tr.fired
	return true
}

func (t *Trial) missed(at Point) {
	if !at.vague {
		panic(Outcome{Result: Unproven, Missed: true, Reason: fmt.Sprintf("the app never came to the point %v", at)})
	}
}

// ambush runs act with the stage to itself and a fault waiting at a point, and then whatever follows the fault.
func (t *Trial) ambush(f Fault, at Point, act func(), then func(*trap)) {
	t.r.solo(!at.own || f == Kill, func() {
		t.onStage(t.r.anyInstance(), func() {
			tr := t.arm(f, at.matcher(f))
			act()
			if t.awaitTrap(tr, at.haste) {
				then(tr)
			} else {
				t.missed(at)
			}
		})
	})
}

// Inject runs act with a fault waiting at a point, and lets Stripe retry at once.
func (t *Trial) Inject(f Fault, at Point, act func()) {
	t.ambush(f, at, act, func(tr *trap) {
		if t.staging.hasty = true; f != Hang {
			t.rest()
			t.takeOver(tr.in, t.retry)
		}
	})
}

// takeOver runs act on an instance other than first, each request until it ends or stalls.
func (t *Trial) takeOver(first *instance, act func()) {
	s := t.staging
	earlier := s.requests
	s.via, s.requests, s.waits = t.r.other(first), nil, true
	if s.via == first {
		t.r.ready(first)
	}
	act()
	if !s.waits && len(s.requests) > 1 {
		t.rest()
	}
	s.requests = append(earlier, s.requests...)
}

// Race runs first until a point, holds the reply there, runs second on another
// instance until it ends or is kept waiting, and lets the first go on.
func (t *Trial) Race(at Point, first, second func()) {
	t.ambush(hold, at, first, func(tr *trap) {
		t.takeOver(tr.in, second)
		t.tell(&report.Step{From: tr.in.name, Text: "gets the held reply and goes on"})
		close(tr.release)
		t.staging.hasty = true
		t.rest()
	})
}

// Leapfrog holds first at a point, and then second at the same one. The first is let go first, so that
// the older read is written just before the newer.
func (t *Trial) Leapfrog(at Point, first, second func()) {
	t.ambush(hold, at, first, func(older *trap) {
		newer := t.arm(hold, at.matcher(hold))
		t.takeOver(older.in, func() {
			t.staging.waits = false
			t.forgetSeen()
			second()
			t.awaitTrap(newer, hurried)
		})
		for _, tr := range []*trap{older, newer} {
			if closed(tr.fired) {
				t.tell(&report.Step{From: tr.in.name, Text: "gets the held reply and goes on"})
				close(tr.release)
				t.rest()
			}
		}
	})
}

// KillAfter runs act and kills the app the moment that it has answered.
func (t *Trial) KillAfter(act func()) {
	t.r.solo(true, func() {
		in := t.r.anyInstance()
		t.onStage(in, func() {
			act()
			for _, answer := range t.staging.requests {
				<-answer
			}
			in.process.Kill()
			t.tell(&report.Step{From: in.name, Text: "has answered", Fault: in.name + " is killed"})
			t.r.mu.Lock()
			defer t.r.mu.Unlock()
			t.faults++
		})
	})
}

// WithoutLaterPages runs fn while Stripe answers 500 to every page of a list but the first.
func (t *Trial) WithoutLaterPages(fn func()) {
	laterPage := func(o *op) bool { return o.call != nil && strings.Contains(o.call.Query, "starting_after") }
	tr := t.arm(ServerError, func(o *op, at Point) bool { return !at.after && laterPage(o) })
	t.r.mu.Lock()
	tr.repeats = laterPage
	t.r.mu.Unlock()
	fn()
	if !tr.disarm() {
		t.Skip("the app never asked for a second page")
	}
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	t.trap = nil
}
