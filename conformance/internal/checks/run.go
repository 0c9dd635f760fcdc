package checks

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/explore"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// Options choose what a run does.
type Options struct {
	Only        []string
	Seed        uint64
	AllowRemote bool
	Explore     time.Duration // play random stories for this long, in place of the checks
	Replay      string        // play this saved story, in place of the checks
	SaveDir     string        // where an explored failure is saved
	Progress    func(report.Progress)
}

// A suite is what the checks of one run share.
type suite struct {
	*rig.Rig
	goods
	seed uint64
	// broken holds the items for which baseline fails, and overgranted whether it only gave a plan too many credits.
	broken      map[*config.Item]bool
	overgranted bool
	unproven    string // why baseline could not be played, and so nothing can

	buying, subscribing, cancelling, changing *study

	progress *progress
}

// Run plays the checks against the app. An error means that the suite could not run.
func Run(ctx context.Context, cfg *config.Config, o Options) (*report.Report, error) {
	begun := time.Now()
	for _, id := range o.Only {
		if !slices.Contains(config.CheckIDs, id) {
			return nil, fmt.Errorf("there is no check %q", id)
		}
	}
	s := &suite{goods: pickGoods(cfg.Catalog), seed: o.Seed, broken: map[*config.Item]bool{}, progress: &progress{tell: o.Progress}}
	judge, err := s.choose(o)
	if err != nil {
		return nil, err
	}
	if s.Rig, err = rig.Start(ctx, cfg, o.Seed, o.AllowRemote, s.progress.stage); err != nil {
		return nil, err
	}
	defer s.Close()

	s.progress.stage("baseline")
	base := s.start(baseline)
	base.wg.Wait()
	if err := s.learn(base); err != nil {
		return nil, err
	}
	results := judge(base)
	if err := s.Err(); err != nil {
		return nil, err
	}
	return &report.Report{Seed: o.Seed, Checks: results, Duration: time.Since(begun)}, nil
}

// choose returns what follows the baseline.
func (s *suite) choose(o Options) (func(base *play) []report.Check, error) {
	switch {
	case o.Replay != "":
		story, err := explore.Load(o.Replay)
		return func(base *play) []report.Check { return s.replay(base, o.Replay, story) }, err
	case o.Explore > 0:
		return func(base *play) []report.Check { return s.explore(base, o) }, nil
	}
	return func(base *play) []report.Check { return s.runChecks(base, o.Only) }, nil
}

func (s *suite) runChecks(base *play, only []string) (results []report.Check) {
	chosen := func(c *check) bool { return len(only) == 0 || slices.Contains(only, c.id) }
	plays := map[*check]*play{baseline: base}
	runWave := func(w wave, stage string) (started []*play) {
		for _, c := range all {
			if c != baseline && c.wave == w && chosen(c) && s.Err() == nil {
				s.progress.stage(stage)
				plays[c] = s.start(c)
				started = append(started, plays[c])
			}
		}
		for _, p := range started {
			p.wg.Wait()
		}
		return started
	}
	s.conclude(slices.Concat([]*play{base}, runWave(gentle, "duplicates, races and errors"), runWave(violent, "kills and freezes")))
	s.conclude(runWave(last, "repair"))

	for _, c := range all {
		if plays[c] != nil && chosen(c) {
			results = append(results, plays[c].verdict())
		}
	}
	return results
}

func (s *suite) start(c *check) *play {
	p := &play{suite: s, check: c}
	p.wg.Go(func() {
		if !p.lacks(s.unproven != "", "%s", s.unproven) {
			c.run(p)
		}
	})
	return p
}

// perform plays a story. One whose fault missed its point gets another go, on a fresh account.
func (s *suite) perform(st story, alone bool) *rig.Trial {
	s.progress.add(0, 1)
	defer s.progress.add(1, 0)
	for misses, crowds := 0, 0; ; {
		t := s.Play(st, alone)
		switch {
		case t.Crowded && crowds < 20:
			crowds++
		case t.Missed && misses < 1:
			misses++
		default:
			return t
		}
	}
}

// progress passes on how far the run has come.
type progress struct {
	mu   sync.Mutex
	now  report.Progress
	tell func(report.Progress)
}

func (p *progress) update(change func(*report.Progress)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.now
	if change(&p.now); p.tell != nil && p.now != was {
		p.tell(p.now)
	}
}

func (p *progress) stage(name string) { p.update(func(now *report.Progress) { now.Stage = name }) }

func (p *progress) add(done, total int) {
	p.update(func(now *report.Progress) { now.Done, now.Total = now.Done+done, now.Total+total })
}
