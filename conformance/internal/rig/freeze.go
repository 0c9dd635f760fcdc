package rig

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/internal/app"
)

// A freeze costs a whole recovery period, so trials queue to share one.
type sleepers struct {
	mu      sync.Mutex
	coming  int // trials that will join once their scene is set
	waiting []*sleeper
	leading sync.Mutex
}

type sleeper struct {
	t               *Trial
	at              Point
	order           int
	first, takeOver func()
	trap            *trap
	served, broken  bool
	crowded         bool // it missed its point for want of room, not for want of the point
}

// CannotFreeze says why no process can be frozen while another takes over, or is empty.
func (r *Rig) CannotFreeze() string {
	switch {
	case !r.Managed():
		return "the suite cannot freeze an app that it did not start; use app.start in place of app.url"
	case !app.CanFreeze:
		return "processes cannot be frozen on this system; run the suite on Linux or macOS"
	case len(r.instances) < 2:
		return "a second process must take over; set app.instances to 2"
	}
	return ""
}

// WillFreeze makes the next freeze wait for this trial.
func (t *Trial) WillFreeze() {
	s := &t.r.sleepers
	s.mu.Lock()
	defer s.mu.Unlock()
	t.sleepy = true
	s.coming++
}

func (t *Trial) staysAwake() {
	s := &t.r.sleepers
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.sleepy {
		t.sleepy = false
		s.coming--
	}
}

// Freeze runs first until the reply of a call, and stops that process for longer than
// its recovery period. Meanwhile runs on another, which also gets Stripe's retries. Then the sleeper wakes.
func (t *Trial) Freeze(call Call, first, meanwhile func()) {
	s := &t.r.sleepers
	me := &sleeper{t: t, at: call.After, order: call.index, first: first, takeOver: meanwhile}
	s.mu.Lock()
	s.waiting = append(s.waiting, me)
	s.mu.Unlock()
	t.staysAwake()

	s.leading.Lock()
	for !me.served && t.r.Sleep(minLag) {
		s.mu.Lock()
		all := s.coming == 0
		s.mu.Unlock()
		if all {
			t.r.solo(true, t.r.freezeOnce)
		}
	}
	s.leading.Unlock()

	t.must(t.r.Err())
	if me.broken {
		panic(t.Outcome)
	}
	if me.crowded {
		panic(Outcome{Result: Unproven, Missed: true, Crowded: true, Reason: "no process had room to be held " + call.After.String()})
	}
	if me.trap == nil {
		t.missed(call.After)
	}
}

// next takes the waiting trial that is best placed after those in batch.
//
// Late points go first, since a worker held early may hold up all that follow.
// Points inside and outside transactions are not mixed: successors blocked by
// the first kind would use up the workers that the second kind is there to test.
func (s *sleepers) next(batch []*sleeper) *sleeper {
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortStableFunc(s.waiting, func(a, b *sleeper) int { return cmp.Compare(b.order, a.order) })
	for i, w := range s.waiting {
		if len(batch) == 0 || w.at.inTx == batch[0].at.inTx && !w.t.alone && !batch[0].t.alone {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			w.served = true
			return w
		}
	}
	return nil
}

func (w *sleeper) do(fn func()) {
	w.broken = w.broken || !w.t.attempt(fn)
}

// place brings as many waiting trials to their points as one process will hold.
func (r *Rig) place() (batch []*sleeper, in *instance) {
	timing := r.timing()
	for begun, missed := time.Now(), false; len(batch) == 0 || time.Since(begun) < r.Config.App.Recovery/2-timing.lag; {
		w := r.sleepers.next(batch)
		if w == nil {
			break
		}
		w.do(func() {
			w.t.onStage(cmp.Or(in, r.anyInstance()), func() {
				matches := w.at.matcher(freeze)
				tr := w.t.arm(freeze, func(o *op, at Point) bool { return (in == nil || in == o.in) && matches(o, at) })
				w.first()
				h := w.at.haste
				if in != nil {
					h = hurried
				}
				if w.t.awaitTrap(tr, h) {
					w.trap = tr
				}
			})
		})
		if w.trap == nil {
			if w.at.vague {
				continue
			}
			if w.crowded = in != nil; missed {
				break // twice in a row: the process is full
			}
			missed = true
			continue
		}
		missed = false
		if in == nil {
			in, begun = w.trap.in, time.Now()
		}
		batch = append(batch, w)
	}
	return batch, in
}

func (r *Rig) freezeOnce() {
	batch, in := r.place()
	if in == nil {
		return
	}
	if err := in.process.Freeze(); err != nil {
		r.cancel(err)
	}
	defer in.process.Thaw()
	woken := time.Now().Add(r.pastRecovery())

	var wg sync.WaitGroup
	for _, w := range batch {
		escaped := closed(w.trap.over)
		close(w.trap.release)
		if escaped {
			w.trap, w.crowded = nil, true
			continue
		}
		wg.Go(func() { w.do(func() { w.succeed(in, woken) }) })
	}
	wg.Wait()
}

// succeed gives another process its chance to take over the sleeper's work.
func (w *sleeper) succeed(frozen *instance, woken time.Time) {
	t := w.t
	t.staging = &staging{}
	defer func() { t.staging = nil }()
	t.timeOut()
	t.takeOver(frozen, func() {
		t.retry()
		w.takeOver()
	})
	t.sleep(time.Until(woken))
	t.takeOver(frozen, t.retry)
	t.rest()
	t.tell(&report.Step{From: frozen.name, Text: "wakes and goes on"})
}
