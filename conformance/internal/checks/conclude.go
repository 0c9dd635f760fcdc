package checks

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// maxGrace is the longest that a run waits, past its patience, for an app that shows signs of a long lease.
const maxGrace = 35 * time.Second

// conclude reads every trial again after one shared wait, and looks twice at those that went wrong.
func (s *suite) conclude(plays []*play) {
	if s.Err() != nil {
		return
	}
	each := func(stage string, fn func(*play)) {
		var wg sync.WaitGroup
		for _, p := range plays {
			s.progress.stage(stage)
			wg.Go(func() { fn(p) })
		}
		wg.Wait()
	}
	each("waiting for late effects", func(p *play) {
		var wg sync.WaitGroup
		for _, t := range p.trials {
			wg.Go(func() {
				t.late = t.Healed()
				t.Confirm()
			})
		}
		wg.Wait()
	})
	if slices.ContainsFunc(plays, func(p *play) bool { return slices.ContainsFunc(p.trials, (*trial).wrong) }) {
		each("repeating failures alone", (*play).reconsider)
	}
}

func (t *trial) wrong() bool { return t.Result == rig.Wrong }

// failures are the trials that went wrong through no fault of their control, the shortest first.
func (p *play) failures(late bool) []*trial {
	found := slices.DeleteFunc(slices.Clone(p.trials), func(t *trial) bool {
		return !t.wrong() || t.late != late || t.excuse != "" || t.control != nil && !t.control.sound()
	})
	slices.SortStableFunc(found, func(a, b *trial) int {
		return cmp.Or(cmp.Compare(a.Length(), b.Length()), cmp.Compare(a.name, b.name))
	})
	return found
}

func (t *trial) sound() bool { return t.Result == rig.Right || t.late }

// reconsider runs a check's shortest failure again, alone. A trial that was only late is run again
// too: alone it shows whether the app was slowed by the other trials, or needs a longer `recovery`.
func (p *play) reconsider() {
	var wg sync.WaitGroup
	again := func(trials []*trial) {
		if len(trials) > 0 && trials[0].rerun == nil {
			t := trials[0]
			t.rerun = &trial{name: t.name}
			wg.Go(func() {
				t.rerun.Trial = p.perform(t.story, true)
				t.rerun.Confirm()
			})
		}
	}
	again(p.failures(true))
	again(p.failures(false))
	p.grace()
	wg.Wait()
}

// grace keeps a lease that is longer than `recovery` from looking like lost work.
func (p *play) grace() {
	failures := p.failures(false)
	if len(failures) == 0 || slices.ContainsFunc(failures, func(t *trial) bool { return !t.Overdue || t.Excess || !t.Faulted() }) {
		return // more time would not mend that one
	}
	var longest time.Duration
	for _, t := range failures {
		wait, refusing := t.Deferred()
		switch {
		case wait > maxGrace:
			t.late, t.deferred = true, wait
		case wait > 0:
			longest = max(longest, wait+p.Config.App.Recovery)
		case refusing:
			longest = maxGrace
		default:
			return
		}
	}
	for begun := time.Now(); time.Since(begun) < longest && len(p.failures(false)) > 0 && p.Sleep(p.Config.App.Recovery); {
		for _, t := range p.failures(false) {
			if t.late = t.Healed(); t.late {
				t.deferred = t.Age()
			}
		}
	}
}
