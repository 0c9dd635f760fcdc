package rig

import (
	"slices"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/stripesim"
)

// habits are what the rig has measured of the app, so that it waits and sends no more than it must.
type habits struct {
	tail  time.Duration // how long after a 2xx work may start; zero if none does
	async bool          // such work changes the observed state
	pace  time.Duration // the longest pause inside one clean delivery
	// ignored holds the events of an ordinary purchase for which the app does nothing at all.
	ignored map[purchaseEvent]bool
}

type purchaseEvent struct{ price, eventType string }

// timing is how long the app's silences last.
type timing struct {
	tail     time.Duration // after a 2xx, before no more work is expected
	lag      time.Duration // after a 2xx, before the state is expected to stay
	patience time.Duration // inside a request, before it counts as waiting
}

func (r *Rig) timing() timing {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := timing{tail: r.tail, patience: min(minPatience+2*r.pace, r.Config.App.Recovery/2)}
	if r.async {
		t.lag = r.tail
	}
	return t
}

// pastRecovery is how long to wait for the app to pick up any work that it has left.
func (r *Rig) pastRecovery() time.Duration { return r.Config.App.Recovery * 11 / 10 }

func (r *Rig) calibrate(trials []*Trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tail = 0
	for _, t := range trials {
		if t.lag > 0 {
			r.tail = min(max(r.tail, minLag+t.lag*3/2), r.Config.App.Recovery)
		}
	}
}

// Survey learns the app's habits by watching it take one event at a time. The trials of
// the baseline that went right give a first idea of how long to watch.
func (r *Rig) Survey(baseline []*Trial, items []config.Item) {
	r.calibrate(baseline)
	var (
		surveys []*Trial
		async   bool
		ignored = map[purchaseEvent]bool{}
	)
	for _, item := range items {
		t := r.Play(func(t *Trial) {
			order := t.Buy(item)
			for _, e := range t.News() {
				key := purchaseEvent{item.Price, e.Type}
				idle, late := t.survey(e)
				was, seen := ignored[key]
				ignored[key], async = idle && (was || !seen), async || late
			}
			if item.Interval != "" {
				t.Cancel(order)
				for _, e := range t.News() {
					_, late := t.survey(e)
					async = async || late
				}
			}
			if t.judge() != nil {
				async = true
			}
		}, false)
		if t.Result != Right {
			return
		}
		surveys = append(surveys, t)
	}
	if len(surveys) == 0 || r.Bypassed() {
		return
	}
	// The baseline met a cold app, so its pauses count only if the survey saw none of the late work.
	all := slices.Concat(surveys, baseline)
	if r.calibrate(surveys); async && r.timing().tail == 0 {
		r.calibrate(all)
	}
	r.setHabits(async, ignored)

	// Work that leaves no trace here, as in a broker, would pass for none.
	for _, item := range items {
		if r.Play(func(t *Trial) { t.Buy(item) }, false).Result != Right {
			r.calibrate(all)
			r.setHabits(true, nil)
		}
	}
}

func (r *Rig) setHabits(async bool, ignored map[purchaseEvent]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.async, r.ignored = async, ignored
}

// survey delivers an event, and reports whether the app did nothing, and whether the state changed after the answer.
func (t *Trial) survey(e *stripesim.Event) (idle, late bool) {
	before := t.State()
	calls := t.record(&recording{untilAnswer: true}, false, func() { t.Deliver(e) })
	changed := slices.ContainsFunc(calls, func(c Call) bool { return c.Changes })
	late = slices.ContainsFunc(calls, func(c Call) bool { return c.Changes && c.answered }) || !changed && t.State() != before
	idle = !slices.ContainsFunc(calls, Call.own) && t.refused(func(*delivery) bool { return true }) == nil
	return idle && !late, late
}

// skipIgnored notes which events of an ordinary purchase need no delivery. They
// are most of what Stripe sends, and hundreds of trials begin with a purchase.
func (t *Trial) skipIgnored(item config.Item, events []*stripesim.Event) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, e := range events {
		if !t.alone && t.Version == "" && t.r.ignored[purchaseEvent{item.Price, e.Type}] {
			t.skipped[e] = true
		}
	}
}
