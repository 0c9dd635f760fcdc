package rig

import (
	"fmt"
	"time"
)

// Fault is what happens to the app at a point.
type Fault int

const (
	NoFault     Fault = iota
	Cut               // the connection breaks
	Raise             // PostgreSQL raises an error
	Kill              // the process gets SIGKILL
	RateLimit         // Stripe answers 429
	ServerError       // Stripe answers 500
	Hang              // Stripe does not answer
	hold              // the reply waits
	freeze            // the reply waits until the process is stopped
)

// A site is a statement or route, on its way there or back.
type site struct {
	key   string
	after bool
	own   bool // the op or its transaction has mentioned the trial by then
}

// A Point is one occurrence of a site in the handling of one request.
type Point struct {
	site
	nth  int
	text string
	inTx bool
	// vague makes it the nth call of any kind. Such a point may well never come.
	vague bool
	haste haste
}

// Nth is the nth call for the trial that the fault can hit, whatever that call is.
func Nth(n int, after bool) Point {
	return Point{site: site{after: after}, nth: n, vague: true, haste: hurried}
}

func (p Point) String() string {
	text := "`" + clip(p.text, 90) + "`"
	if p.nth > 1 && p.own {
		text += fmt.Sprintf(" (number %d)", p.nth)
	}
	if p.after {
		return "after " + text
	}
	return "before " + text
}

// RemotePoint is the first call for the trial that matches a `remote` pattern.
func RemotePoint(pattern string, after bool) Point {
	return Point{site: site{key: pattern, after: after, own: true}, nth: 1, text: pattern}
}

// A trap is a fault that waits for its point.
type trap struct {
	t       *Trial
	fault   Fault
	match   func(o *op, at Point) bool
	repeats func(o *op) bool

	// Guarded by Rig.mu.
	in  *instance // where it fired
	key string

	fired, release, over chan struct{}
}

func (t *Trial) arm(f Fault, match func(*op, Point) bool) *trap {
	tr := &trap{t: t, fault: f, match: match, fired: make(chan struct{}), release: make(chan struct{}), over: make(chan struct{})}
	if f == RateLimit || f == ServerError {
		// An SDK's own retries would hide a single error from the handler.
		left := 2
		tr.repeats = func(o *op) bool {
			left--
			return left >= 0 && o.key == tr.key && t.flying > 0 && len(t.deliveries) > 0 && t.deliveries[len(t.deliveries)-1].attempts == 1
		}
	}
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	t.trap = tr
	return tr
}

// matcher recognises the point, for one trap.
func (p Point) matcher(f Fault) func(*op, Point) bool {
	if !p.vague {
		return func(_ *op, at Point) bool { return at.site == p.site && at.nth == p.nth }
	}
	left := p.nth
	return func(o *op, at Point) bool {
		if !at.own || at.after != p.after || f == Raise && o.call != nil || f.atStripe() && o.call == nil {
			return false
		}
		left--
		return left <= 0
	}
}

func (f Fault) atStripe() bool { return f == RateLimit || f == ServerError || f == Hang }

// disarm takes away a trap that has not fired, and reports whether it has.
func (tr *trap) disarm() (fired bool) {
	tr.t.r.mu.Lock()
	defer tr.t.r.mu.Unlock()
	if tr.in == nil {
		tr.t.trap = nil
	}
	return tr.in != nil
}

// springs reports whether an op at a point sets the trap off. The caller holds Rig.mu.
func (tr *trap) springs(o *op, at Point) bool {
	switch {
	case tr == nil:
		return false
	case tr.in != nil:
		return tr.repeats != nil && o.call != nil && !at.after && tr.repeats(o)
	case !tr.match(o, at):
		return false
	}
	tr.in, tr.key = o.in, o.key
	tr.t.faults++
	if tr.fault != Kill {
		close(tr.fired)
		tr.t.nudge()
	}
	return true
}

// strike does what the fault needs doing while the op waits.
func (tr *trap) strike(o *op) Fault {
	if tr == nil {
		return NoFault
	}
	r := tr.t.r
	switch tr.fault {
	case Kill:
		// Work done after the 2xx must die after it too, or a retry would cover the loss.
		if r.timing().tail > 0 {
			tr.t.answers()
		}
		o.in.process.Kill()
		close(tr.fired)
	case hold, freeze, Hang:
		select {
		case <-tr.release:
		case <-time.After(r.Config.App.Recovery):
		case <-r.ctx.Done():
		}
		close(tr.over)
	}
	return tr.fault
}

// answers gives the requests in flight a moment, and reports whether they were answered.
func (t *Trial) answers() bool {
	for wait := t.r.timing().patience; wait > 0 && t.awaitsAnswer() && t.r.Sleep(tick); {
		wait -= tick
	}
	return !t.awaitsAnswer()
}

func (t *Trial) awaitsAnswer() bool {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	return t.flying > 0
}

func (tr *trap) describe(o *op, after bool) string {
	when := " before this is sent"
	if after {
		when = " once this is done, before the reply"
	}
	switch tr.fault {
	case Cut:
		return "the connection is cut" + when
	case Raise:
		return "PostgreSQL raises an error instead"
	case Kill:
		return o.in.name + " is killed" + when
	case RateLimit:
		return "Stripe answers 429"
	case ServerError:
		return "Stripe answers 500"
	case Hang:
		return "Stripe hangs, then drops the connection"
	case freeze:
		return o.in.name + " is frozen" + when
	}
	return "the reply is held"
}
