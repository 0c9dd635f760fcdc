package rig

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Call is one database round trip or Stripe call of a clean delivery.
type Call struct {
	Before, After Point
	Database      bool
	Stripe        bool // Stripe's own API, not a third party
	Commits       bool // it made a write durable
	Changes       bool // the observed state was different after it
	index         int
	answered      bool // the delivery did not wait for it
	aside         bool // and this app settles the state before it answers
}

var onlyBegins = regexp.MustCompile(`(?i)^((begin|start transaction|set|savepoint|rollback)\b[^;]*;?\s*)+$`)

// Reads reports whether the app can have learnt anything from the call that bears on the state.
func (c Call) Reads() bool {
	return !c.aside && (c.Stripe || c.Database && !onlyBegins.MatchString(c.After.key))
}

func (c Call) own() bool { return c.After.own }

// A recording collects the calls of one delivery.
type recording struct {
	t *Trial
	// untilAnswer holds a commit that changes the state, to see whether the answer waits for it.
	untilAnswer bool

	mu       sync.Mutex
	calls    []Call
	snapshot string
	state    State
	changed  bool
	slow     bool
	last     time.Time
	pace     time.Duration
	open     map[*instance]bool
	over     bool
}

// add notes an op whose reply is computed and not yet sent. Whether it wrote
// is asked of PostgreSQL, since SQL can hide a write in a function or a CTE.
func (rec *recording) add(o *op) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.over {
		return
	}
	c := Call{Before: o.before, After: o.after, Database: o.call == nil, index: len(rec.calls), answered: !rec.t.awaitsAnswer()}
	if !c.answered {
		rec.pace = max(rec.pace, time.Since(rec.last))
	}
	c.Stripe = !c.Database && !strings.HasPrefix(o.call.Path, "/sink/")
	if c.Database && o.after.own {
		rec.open[o.in] = o.inTx
	}
	c.Before.text, c.After.text, c.After.inTx = o.text, o.text, o.inTx || rec.open[o.in] && !c.Database
	// A call that came later than the survey led us to expect gets all the time there is.
	if rec.slow = rec.slow || time.Since(rec.last) > rec.t.r.timing().tail && c.answered; !rec.slow {
		c.Before.haste, c.After.haste = recorded, recorded
	}
	if o.committed {
		was := rec.snapshot
		rec.snapshot = rec.t.r.snapshot()
		c.Commits = rec.snapshot != was
	}
	if c.Commits {
		// The app may be unable to serve an observer while this reply waits.
		ctx, cancel := context.WithTimeout(rec.t.r.ctx, rec.t.r.Config.App.Recovery/2)
		defer cancel()
		if now, err := rec.t.read(ctx, rec.t.r.other(o.in)); err == nil {
			c.Changes, rec.state = now != rec.state, now
			rec.changed = rec.changed || c.Changes
		}
	}
	if c.Changes && rec.untilAnswer {
		c.answered = rec.t.answers()
	}
	c.aside = c.answered && rec.changed && !c.Changes && rec.t.r.timing().lag == 0
	if rec.calls = append(rec.calls, c); c.own() {
		rec.last = time.Now()
	}
}

func (r *Rig) snapshot() (snapshot string) {
	_ = r.db.QueryRow(r.ctx, `select pg_current_snapshot()::text`).Scan(&snapshot) // on error, any commit passes for a write
	return snapshot
}

// Record runs act alone and returns the calls that it causes, with the work
// after the answer. It waits for the state to change if changes is set.
func (t *Trial) Record(changes bool, act func()) []Call { return t.record(&recording{}, changes, act) }

func (t *Trial) record(rec *recording, changes bool, act func()) []Call {
	r := t.r
	rec.t, rec.state, rec.open = t, t.State(), map[*instance]bool{}
	r.solo(true, func() {
		t.onStage(r.anyInstance(), func() {
			rec.snapshot, rec.last = r.snapshot(), time.Now()
			r.mu.Lock()
			t.recording = rec
			r.mu.Unlock()
			act()
			timing := r.timing()
			t.watch(r.client.Timeout, func(_ pulse, quiet time.Duration) bool {
				rec.mu.Lock()
				defer rec.mu.Unlock()
				if changes && !rec.changed {
					return quiet >= r.pastRecovery() && t.staging.answered()
				}
				if rec.untilAnswer && !slices.ContainsFunc(rec.calls, Call.own) {
					return quiet >= min(timing.tail, minLag) && t.staging.answered()
				}
				return quiet >= max(timing.tail, minLag) && t.staging.answered()
			})
		})
	})
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.over = true
	r.mu.Lock()
	defer r.mu.Unlock()
	t.recording, r.pace = nil, max(r.pace, rec.pace)
	return slices.DeleteFunc(rec.calls, func(c Call) bool { return c.Before.key == "" })
}

// Steady keeps the calls that two recordings share, which leaves out caches warming and pollers passing.
func Steady(first, second []Call) (calls []Call) {
	for _, c := range second {
		i := slices.IndexFunc(first, func(f Call) bool { return f.After.site == c.After.site && f.After.nth == c.After.nth })
		polls := !c.own() && c.After.nth > 1 // how often a poller passes is chance
		if i >= 0 && !polls {
			c.Commits = c.Commits && first[i].Commits || c.Changes
			c.aside = c.aside || first[i].aside
			calls = append(calls, c)
		}
	}
	return calls
}
