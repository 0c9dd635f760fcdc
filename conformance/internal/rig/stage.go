package rig

import (
	"maps"
	"slices"
	"time"
)

const (
	tick        = 2 * time.Millisecond
	minLag      = 10 * time.Millisecond
	minPatience = 30 * time.Millisecond
)

// staging is the state of a trial while it has the stage to itself.
type staging struct {
	via      *instance       // where its requests go
	requests []chan struct{} // closed as they are answered
	// waits is set for the second worker of a race, whose requests each run until they end or stall.
	waits bool
}

// share runs an ordinary step. No fault is placed meanwhile.
func (t *Trial) share(fn func()) {
	switch {
	case t.staging != nil:
	case t.alone:
		t.r.stage.Lock()
		defer t.r.stage.Unlock()
	default:
		t.r.stage.RLock()
		defer t.r.stage.RUnlock()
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
		t.r.slots <- struct{}{}
		defer func() { <-t.r.slots }()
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
	t.share(func() {
		t.r.slots <- struct{}{}
		in := t.r.anyInstance()
		t.r.ready(in)
		<-t.launch(in, fn)
		<-t.r.slots
		t.drain(t.r.timing().lag)
	})
}

func (t *Trial) launch(in *instance, fn func(*instance)) chan struct{} {
	r, done := t.r, make(chan struct{})
	r.mu.Lock()
	t.flying++
	if t.staging == nil || t.staging.waits {
		clear(t.seen)
	}
	r.mu.Unlock()
	go func() {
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

// solo runs fn with the stage to itself, once the app has caught up with everybody else.
func (r *Rig) solo(fn func()) {
	r.stage.Lock()
	defer r.stage.Unlock()
	for _, in := range r.instances {
		r.ready(in)
	}
	r.pause(r.timing().lag, func() time.Time { return r.lastNews })
	fn()
}

// onStage runs fn as the trial on stage, with its requests going to via.
func (t *Trial) onStage(via *instance, fn func()) {
	r := t.r
	t.must(r.Err())
	r.mu.Lock()
	r.staged = t
	clear(t.seen)
	r.mu.Unlock()
	t.staging = &staging{via: via}
	defer func() {
		t.staging = nil
		r.mu.Lock()
		defer r.mu.Unlock()
		r.staged = nil
	}()
	fn()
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
	begun := t.pulse().news
	t.watch(t.r.Config.App.Recovery, func(p pulse, quiet time.Duration) bool {
		switch {
		case p.blocked:
			return true
		case s.answered() && timing.lag == 0:
			return !p.working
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
	backends []uint32
}

func (t *Trial) pulse() pulse {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	p := pulse{news: t.news, working: len(t.ops) > 0}
	for o := range maps.Keys(t.ops) {
		if o.call == nil {
			p.backends = append(p.backends, o.pid)
		}
	}
	return p
}

// watch polls until done says so or limit has passed. Quiet time is counted in
// ticks and not by the clock, so that a busy machine does not pass for an idle app.
func (t *Trial) watch(limit time.Duration, done func(p pulse, quiet time.Duration) bool) {
	var quiet time.Duration
	last := t.pulse()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		var answer chan struct{}
		if s := t.staging; s != nil && len(s.requests) > 0 && !closed(s.requests[len(s.requests)-1]) {
			answer = s.requests[len(s.requests)-1]
		}
		select {
		case <-answer:
		case <-time.After(tick):
			quiet += tick
		case <-t.r.ctx.Done():
			t.must(t.r.Err())
		}
		p := t.pulse()
		if p.news == last.news && len(p.backends) > 0 {
			p.blocked = t.r.blocked(p.backends)
		}
		if p.news != last.news || p.working && last.working && !p.blocked {
			quiet = 0
		}
		if last = p; done(p, quiet) {
			return
		}
	}
}

func (r *Rig) blocked(backends []uint32) (blocked bool) {
	const query = `select exists (select from unnest($1::int[]) pid where cardinality(pg_blocking_pids(pid)) > 0)`
	return r.db.QueryRow(r.ctx, query, backends).Scan(&blocked) == nil && blocked
}

// timing is how long the app's silences last, as measured on its clean deliveries.
type timing struct {
	lag      time.Duration // after a 2xx, before no more work is expected
	patience time.Duration // inside a request, before it counts as waiting
}

func (r *Rig) timing() timing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return timing{r.lag, min(minPatience+2*r.pace, r.Config.App.Recovery/2)}
}

// Calibrate learns from trials without faults how long after a 2xx the app may start work.
func (r *Rig) Calibrate(trials ...*Trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lag = 0
	for _, t := range trials {
		if t.lag > 0 {
			r.lag = min(max(r.lag, minLag+t.lag*3/2), r.Config.App.Recovery)
		}
	}
}

// pastRecovery is how long to wait for the app to pick up any work that it has left.
func (r *Rig) pastRecovery() time.Duration { return r.Config.App.Recovery * 11 / 10 }
