package rig

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

// Result is how a trial ended.
type Result int

const (
	Right    Result = iota
	Wrong           // the state was not what it must be
	Unproven        // the story could not be told to its end
)

// Outcome is a Result with its evidence.
type Outcome struct {
	Result
	Reason          string // why it is unproven
	Expected, Found string
	// Excess is set when the app gave more credits than it should, and nothing else was wrong.
	Excess bool
	// Overdue is set when the app ran out of time, and so may yet come right.
	Overdue bool
	// Missed is set when the trial's fault never fired.
	Missed bool
	// Crowded is set when that was only because other trials were in the way.
	Crowded bool
}

// A Trial is one story on one fresh account. Its methods are the steps of that
// story; one that cannot go on ends the story, as testing.T.Fatal would.
type Trial struct {
	Outcome
	// Version is the API version of its events, if not the configured one.
	Version string
	// Told is set once the story has come to its end.
	Told bool

	r      *Rig
	alone  bool     // takes the whole stage for every step
	others []*Trial // further accounts in the same story
	prefix string   // tells those accounts apart
	ended  time.Time

	account
	expectation
	queue   []*stripesim.Event // made, and not yet handed to the story
	known   map[string]bool
	skipped map[*stripesim.Event]bool
	staging *staging
	nudged  chan struct{}
	synced  bool // the app has been told of every change
	sleepy  bool // counted among those that are coming to a freeze

	// Guarded by Rig.mu.
	log        *log
	ids        []string
	deliveries []*delivery
	flying     int // requests with no answer yet
	silent     int // deliveries that timed out
	ops        map[*op]bool
	seen       map[site]int
	repeats    map[uint64]int // of the very same request, since the last news
	news       int
	active     time.Time
	lag        time.Duration
	observing  int
	trap       *trap
	faults     int
	recording  *recording
	made       []string // customers and sessions that the app created
	effects    map[string]int
	keys       []string
	gap        string
}

func (r *Rig) newTrial() *Trial {
	return &Trial{
		r: r, log: &log{}, known: map[string]bool{}, skipped: map[*stripesim.Event]bool{}, active: time.Now(),
		ops: map[*op]bool{}, seen: map[site]int{}, repeats: map[uint64]int{}, effects: map[string]int{},
		nudged: make(chan struct{}, 1),
	}
}

// Play tells a story, delivers whatever events it leaves, and waits until the state is right.
// A trial played alone shares the stage with no other.
func (r *Rig) Play(story func(*Trial), alone bool) *Trial {
	t := r.newTrial()
	t.alone = alone
	t.attempt(func() {
		defer func() {
			for _, a := range t.accounts() {
				a.staysAwake()
			}
		}()
		story(t)
		t.Told = true
		for _, a := range t.accounts() {
			a.Deliver(a.News()...)
		}
		for _, a := range t.accounts() {
			a.Settle()
		}
	})
	t.ended = time.Now()
	return t
}

// Another adds an account to the story.
func (t *Trial) Another() *Trial {
	other := t.r.newTrial()
	other.alone, other.log = t.alone, t.log
	t.others = append(t.others, other)
	for i, a := range t.accounts() {
		a.prefix = fmt.Sprintf("[%c] ", 'A'+i)
	}
	return other
}

func (t *Trial) accounts() []*Trial { return append([]*Trial{t}, t.others...) }

// Confirm reads a right trial again once a whole recovery period has passed: a late second grant is a failure.
func (t *Trial) Confirm() {
	if t.Result != Right {
		return
	}
	t.attempt(func() {
		t.sleep(time.Until(t.ended.Add(t.r.pastRecovery())))
		for _, a := range t.accounts() {
			a.Settle()
		}
	})
}

// Healed reports whether an overdue trial has come right after all.
func (t *Trial) Healed() (healed bool) {
	if t.Result != Wrong || !t.Overdue {
		return false
	}
	defer func(was Outcome) { t.Outcome = was }(t.Outcome)
	t.attempt(func() {
		for _, a := range t.accounts() {
			a.retry()
			if a.judge() != nil {
				return
			}
		}
		healed = true
	})
	return healed
}

// Forget frees a trial that will not be looked at again.
func (t *Trial) Forget() {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, a := range t.accounts() {
		for _, id := range a.ids {
			delete(t.r.owners, id)
		}
	}
}

// Age is how long ago the trial's patience began.
func (t *Trial) Age() time.Duration {
	return time.Since(t.ended) + patiencePeriods*t.r.Config.App.Recovery
}

// Faulted reports whether a fault fired in the trial.
func (t *Trial) Faulted() bool {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, a := range t.accounts() {
		if a.faults > 0 {
			return true
		}
	}
	return false
}

// attempt runs part of a story, and keeps the outcome if it ends early.
func (t *Trial) attempt(fn func()) (ok bool) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case Outcome:
			t.Outcome = stop
		default:
			panic(stop)
		}
	}()
	fn()
	return true
}

// Skip ends the story as unproven.
func (t *Trial) Skip(format string, args ...any) {
	panic(Outcome{Result: Unproven, Reason: fmt.Sprintf(format, args...)})
}

// fail ends the story as wrong, unless the simulator may be to blame.
func (t *Trial) fail(o Outcome) {
	t.must(t.r.Err())
	t.r.mu.Lock()
	gap := cmp.Or(t.gap, t.r.gap)
	t.r.mu.Unlock()
	if gap != "" {
		t.Skip("the app calls %s, which the simulator does not serve", gap)
	}
	o.Result, o.Expected = Wrong, t.prefix+o.Expected
	panic(o)
}

func (t *Trial) must(err error) {
	if err != nil {
		t.Skip("%v", err)
	}
}

func (t *Trial) sleep(d time.Duration) {
	if !t.r.Sleep(d) {
		t.must(t.r.Err())
	}
}
