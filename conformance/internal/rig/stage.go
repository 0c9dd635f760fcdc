package rig

import (
	"slices"
	"time"
)

const (
	tick        = time.Millisecond
	minLag      = 10 * time.Millisecond
	minPatience = 30 * time.Millisecond
)

// staging is the state of a trial while it has the stage to itself.
type staging struct {
	via      *instance       // where its requests go
	requests []chan struct{} // closed as they are answered
	// waits is set for the second worker of a race, whose requests each run until they end or stall.
	waits bool
	// hasty is set once the order of things no longer matters, so that work an inbox puts off is not waited for.
	hasty bool
}

// share runs an ordinary step. No fault is placed meanwhile.
func (t *Trial) share(fn func()) {
	if t.staging == nil {
		t.r.stage.enter(t.alone)
		defer t.r.stage.leave()
	}
	t.must(t.r.Err())
	fn()
}

// call runs a step that calls the app and waits for its answer.
func (t *Trial) call(fn func(*instance)) {
	t.share(func() {
		if t.staging != nil {
			fn(t.staging.via)
			return
		}
		in := t.r.anyInstance()
		t.r.ready(in)
		fn(in)
	})
}

// request sends the app something that it may work on after answering.
// On stage it does not wait for the answer, since that may be what is held.
func (t *Trial) request(fn func(*instance)) {
	if s := t.staging; s != nil {
		s.requests = append(s.requests, t.launch(s.via, fn))
		s.waits = s.waits && t.rest()
		return
	}
	t.call(func(in *instance) { <-t.launch(in, fn) })
	t.drain(t.r.timing().lag)
}

func (t *Trial) launch(in *instance, fn func(*instance)) chan struct{} {
	r, done := t.r, make(chan struct{})
	r.mu.Lock()
	t.flying++
	if t.staging == nil || t.staging.waits {
		clear(t.seen)
	}
	clear(t.repeats)
	r.mu.Unlock()
	go func() {
		defer t.nudge()
		defer close(done)
		fn(in)
		r.mu.Lock()
		defer r.mu.Unlock()
		t.flying--
		t.active = time.Now()
	}()
	return done
}

// drain waits until the app has done nothing for this trial for d.
func (t *Trial) drain(d time.Duration) {
	t.r.pause(d, func() time.Time { return t.active })
}

// pause waits, for a recovery period at most, until d has passed since the time that last reads under r.mu.
func (r *Rig) pause(d time.Duration, last func() time.Time) {
	for limit := time.Now().Add(d + r.Config.App.Recovery); time.Now().Before(limit); {
		r.mu.Lock()
		left := d - time.Since(last())
		r.mu.Unlock()
		if left <= 0 || !r.Sleep(left) {
			return
		}
	}
}

// solo runs fn with the stage to itself. With hush it first lets the app catch up with
// everybody else, whose work could be mistaken for the trial's, or be hit by its fault.
func (r *Rig) solo(hush bool, fn func()) {
	r.stage.enter(true)
	defer r.stage.leave()
	for _, in := range r.instances {
		r.ready(in)
	}
	timing := r.timing()
	calm := min(timing.lag, minLag) // an inbox's workers are then free for this trial
	if hush {
		calm = timing.tail
	}
	r.pause(calm, func() time.Time { return r.lastNews })
	fn()
}

// onStage runs fn as the trial on stage, with its requests going to via.
func (t *Trial) onStage(via *instance, fn func()) {
	r := t.r
	t.must(r.Err())
	r.mu.Lock()
	r.staged = t
	r.mu.Unlock()
	t.forgetSeen()
	t.staging = &staging{via: via}
	defer func() {
		t.staging = nil
		r.mu.Lock()
		defer r.mu.Unlock()
		r.staged = nil
	}()
	fn()
}

// forgetSeen counts the occurrences of each site from one again.
func (t *Trial) forgetSeen() {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	clear(t.seen)
	clear(t.repeats)
}

func closed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *staging) answered() bool {
	return !slices.ContainsFunc(s.requests, func(c chan struct{}) bool { return !closed(c) })
}

// rest waits until the staged requests have ended, with the work that follows
// them, or have stalled: blocked on a lock, polling, or idle. It reports whether they ended.
func (t *Trial) rest() bool {
	timing, s := t.r.timing(), t.staging
	if s.hasty {
		timing.lag = min(timing.lag, minLag)
	}
	begun := t.pulse().news
	t.watch(t.r.Config.App.Recovery, func(p pulse, quiet time.Duration) bool {
		switch {
		case p.blocked, p.polling && !s.answered(), s.answered() && timing.lag == 0:
			return true
		case s.answered():
			return quiet >= timing.lag
		case p.news == begun: // perhaps it has not been given the processor yet
			return quiet >= 3*timing.patience
		}
		return quiet >= timing.patience
	})
	return s.answered()
}

// A pulse is what the app is doing for a trial.
type pulse struct {
	news     int
	working  bool
	blocked  bool
	polling  bool // it asks the very same thing again and again
	backends []uint32
}

func (t *Trial) pulse() pulse {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	p := pulse{news: t.news, working: len(t.ops) > 0}
	for _, n := range t.repeats {
		p.polling = p.polling || n >= 2
	}
	for o := range t.ops {
		if o.call == nil {
			p.backends = append(p.backends, o.pid)
		}
	}
	return p
}

// nudge wakes the trial's watch before its next tick.
func (t *Trial) nudge() {
	select {
	case t.nudged <- struct{}{}:
	default:
	}
}

// watch polls until done says so or limit has passed. Quiet time is counted in
// ticks and not by the clock, so that a busy machine does not pass for an idle app.
func (t *Trial) watch(limit time.Duration, done func(p pulse, quiet time.Duration) bool) {
	var quiet time.Duration
	last := t.pulse()
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for p, deadline := last, time.Now().Add(limit); !done(p, quiet) && time.Now().Before(deadline); {
		select {
		case <-t.nudged:
			p = t.pulse()
			if p.news != last.news {
				quiet = 0
			}
			continue
		case <-ticks.C:
			quiet += tick
		case <-t.r.ctx.Done():
			t.must(t.r.Err())
		}
		if p = t.pulse(); p.news == last.news && len(p.backends) > 0 {
			p.blocked = t.r.blocked(p.backends)
		}
		if p.news != last.news || p.working && last.working && !p.blocked {
			quiet = 0
		}
		last = p
	}
}

func (r *Rig) blocked(backends []uint32) (blocked bool) {
	const query = `select exists (select from unnest($1::int[]) pid where cardinality(pg_blocking_pids(pid)) > 0)`
	return r.db.QueryRow(r.ctx, query, backends).Scan(&blocked) == nil && blocked
}
