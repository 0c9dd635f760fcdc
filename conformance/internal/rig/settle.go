package rig

import (
	"fmt"
	"strings"
	"time"
)

// patiencePeriods is how many recovery periods an app gets to come right.
const patiencePeriods = 5

// judge compares the account with the model now. It returns nil if all is right.
func (t *Trial) judge() *Outcome {
	if wrong := t.compare(t.Want(), t.State()); wrong != nil {
		return wrong
	}
	if d := t.refused(func(d *delivery) bool { return d.MustAccept }); d != nil {
		return &Outcome{Expected: "a 2xx for " + d.event.Type, Found: statusText(d.status)}
	}
	return t.judgeRemote()
}

func (t *Trial) compare(want Want, state State) *Outcome {
	var expected, found []string
	for _, o := range t.observers() {
		if e, f := o.judge(want, state); e != f {
			expected, found = append(expected, o.name+" "+e), append(found, o.name+" "+f)
		}
	}
	if expected == nil {
		return nil
	}
	return &Outcome{
		Expected: strings.Join(expected, "; "), Found: strings.Join(found, "; "),
		Excess: len(expected) == 1 && want.credits != nil && state.Credits > want.credits.hi,
	}
}

func (t *Trial) judgeRemote() *Outcome {
	if !t.remote {
		return nil
	}
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, pattern := range t.r.Config.Remote {
		if n := t.effects[pattern]; n != len(t.orders) {
			return &Outcome{Expected: fmt.Sprintf("%d effect of %s", len(t.orders), pattern), Found: fmt.Sprint(n), Excess: n > len(t.orders)}
		}
	}
	return nil
}

// converge lets Stripe retry, at once and then across real time, until the state is right and nothing is owed.
// Only its own sleep counts against the app, not the time that other trials have had the stage.
func (t *Trial) converge(patience time.Duration) *Outcome {
	gap := t.r.Config.App.Recovery / 4
	var waited, nextRetry time.Duration
	for pause := 2 * tick; ; pause = min(2*pause, gap) {
		if waited >= nextRetry {
			t.retry()
			nextRetry = waited + gap
		}
		if last := waited >= patience; last || !t.owed() {
			if wrong := t.judge(); last || wrong == nil {
				return wrong
			}
		}
		t.sleep(pause)
		waited += pause
	}
}

// Settle waits until the state is what Stripe's says that it must be, and fails the trial if that never comes.
func (t *Trial) Settle() {
	t.SignUp()
	if wrong := t.converge(patiencePeriods * t.r.Config.App.Recovery); wrong != nil {
		wrong.Overdue = true
		t.fail(*wrong)
	}
}

// Settles reports whether the state comes right within one recovery period. It fails nothing.
func (t *Trial) Settles() bool { return t.converge(t.r.pastRecovery()) == nil }

// Linger lets a recovery period pass with Stripe retrying, calling look now and then.
func (t *Trial) Linger(look func()) {
	const looks = 4
	for range looks {
		look()
		t.sleep(t.r.pastRecovery() / looks)
		t.retry()
	}
	look()
}

// Expect fails the trial unless the state, as it is now, is one of those wanted.
func (t *Trial) Expect(wants ...Want) {
	state := t.State()
	var wrong *Outcome
	for _, want := range wants {
		if wrong = t.compare(want, state); wrong == nil {
			return
		}
	}
	t.fail(*wrong)
}

// ExpectStill fails the trial if the state is no longer what it was.
func (t *Trial) ExpectStill(was State) {
	t.Expect(Want{
		credits: &span{lo: was.Credits, hi: was.Credits}, access: &was.access,
		entitlements: new(was.keys()), periodEnd: new(time.Unix(was.periodEnd, 0)),
	})
}

// Digest lets the app finish with what has been delivered, whatever the state.
func (t *Trial) Digest() {
	t.retry()
	if lag := t.r.timing().lag; lag > 0 {
		t.drain(lag + 2*minPatience)
	}
}
