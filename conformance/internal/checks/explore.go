package checks

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/explore"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// storiesAtOnce share their waits.
const storiesAtOnce, outages = 64, 12

func exploring(run func(*play)) *check {
	return &check{
		id:    "explore",
		holds: "random stories under random faults all ended in the right state",
		fix:   "Follow the story to the first step that the app gets wrong. Keep the saved file as a regression case, and run it with --replay.",
		run:   run,
	}
}

// explorable is what stories may do to this app, or a report of why they cannot be played.
func (s *suite) explorable(base *play) (*explore.App, []report.Check) {
	s.conclude([]*play{base})
	if result := base.verdict(); result.Verdict != report.Pass {
		return nil, []report.Check{result, {ID: "explore", Verdict: report.Skipped, Reason: "baseline does not pass"}}
	}
	app := &explore.App{Rig: s.Rig}
	if s.works(s.pack) {
		app.Pack = s.pack
	}
	for _, plan := range []*config.Item{s.plan, s.otherPlan} {
		if s.works(plan) {
			app.Plans = append(app.Plans, *plan)
		}
	}
	if len(app.Plans) > 0 && s.Config.Observe.Entitlements != nil {
		app.StoresAnyFeature = s.perform(s.entitled(1), false).Result == rig.Right
	}
	if app.Pack != nil && s.Config.Remote != nil {
		app.CallsRemote = s.perform(func(t *rig.Trial) { t.JudgeRemote(); t.Buy(*app.Pack) }, false).Result == rig.Right
	}
	return app, nil
}

// playStories plays some stories together, and looks twice at those that fail.
func (s *suite) playStories(app *explore.App, stories map[string]explore.Story, options ...func(*trial)) *play {
	p := s.start(exploring(func(p *play) {
		for name, story := range stories {
			p.trial(name, app.Tell(story), options...)
		}
	}))
	p.wg.Wait()
	s.conclude([]*play{p})
	return p
}

func (s *suite) replay(base *play, path string, story explore.Story) []report.Check {
	app, unfit := s.explorable(base)
	if app == nil {
		return unfit
	}
	if err := app.Vet(story); err != nil {
		return []report.Check{{ID: "explore", Verdict: report.Skipped, Reason: err.Error()}}
	}
	result := s.playStories(app, map[string]explore.Story{filepath.Base(path): story}).verdict()
	if result.Failure != nil {
		result.Failure.Saved = path
	} else if result.Verdict == report.Pass {
		result.Reason = "the saved story ended in the right state"
	}
	return []report.Check{result}
}

// explore plays random stories until one fails twice or the time is up.
func (s *suite) explore(base *play, o Options) []report.Check {
	app, unfit := s.explorable(base)
	if app == nil {
		return unfit
	}
	var (
		result  report.Check
		culprit explore.Story
		played  int
	)
	for n, end := uint64(0), time.Now().Add(o.Explore); (n <= outages || time.Now().Before(end)) && s.Err() == nil; {
		s.progress.stage("exploring")
		stories := map[string]explore.Story{}
		count, generate := storiesAtOnce, app.Generate
		// A repair heals every account and reads them all, so those stories come first, and apart.
		if n == 0 && s.Config.Actions.Repair != nil {
			count, generate = outages, app.Outage
		}
		for range count {
			n++
			stories[fmt.Sprint("story ", n)] = generate(o.Seed, n)
		}
		p := s.playStories(app, stories, optional)
		round := p.verdict()
		played += round.Trials
		if result.Verdict != report.Fail && (result.Verdict != report.Skipped || round.Verdict == report.Fail) || round.Failure != nil && round.Failure.Repeated {
			round.Unproven = slices.Concat(result.Unproven, round.Unproven)
			result = round
			if round.Failure != nil {
				culprit = stories[round.Failure.Trial]
			}
		}
		if round.Failure != nil && round.Failure.Repeated {
			break
		}
		for _, t := range p.trials {
			t.Forget()
		}
	}
	result.Trials, result.Unproven = played, result.Unproven[:min(len(result.Unproven), 5)]
	if result.Failure != nil {
		s.shrink(app, &result, culprit, filepath.Join(o.SaveDir, fmt.Sprintf("tillproof-story-%d.json", o.Seed)))
	}
	return []report.Check{result}
}

// shrink puts a shortest failing story in place of the one that was found, and saves it.
func (s *suite) shrink(app *explore.App, result *report.Check, story explore.Story, path string) {
	if result.Failure.Repeated {
		s.progress.stage("shrinking the failing story")
		play := func(story explore.Story) *rig.Trial {
			t := s.perform(app.Tell(story), true)
			t.Confirm()
			return t
		}
		short := explore.Shrink(story, func(story explore.Story) bool { return play(story).Result == rig.Wrong })
		if t := (&trial{name: result.Failure.Trial + ", shrunk", Trial: play(short)}); t.wrong() {
			t.rerun, story = t, short
			*result = failed(*result, t, result.Failure.Failed, result.Failure.Fix)
		}
	}
	if err := story.Save(path); err != nil {
		result.Reason += fmt.Sprintf(" (the story could not be saved: %v)", err)
		return
	}
	result.Failure.Saved = path
}
