package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/steps"
)

// State is what the observers say of one account. States can be compared with ==.
type State struct {
	Credits      int64 // the change since the account was opened
	access       bool
	entitlements string // sorted, one a line
	periodEnd    int64
}

func (s State) keys() []string {
	return strings.FieldsFunc(s.entitlements, func(r rune) bool { return r == '\n' })
}

// An observer fills in one part of a State, and judges it.
type observer struct {
	name  string
	steps config.Steps
	read  func(steps.Value, *State) error
	// judge returns two empty strings if the state is right.
	judge func(Want, State) (expected, found string)
}

func (t *Trial) observers() []observer {
	o := t.r.Config.Observe
	all := []observer{
		{"credits", o.Credits, func(v steps.Value, s *State) (err error) {
			s.Credits, err = v.Int()
			s.Credits -= t.opening
			return err
		}, judgeCredits},
		{"access", o.Access, func(v steps.Value, s *State) (err error) {
			s.access, err = v.Bool()
			return err
		}, judgeAccess},
		{"entitlements", o.Entitlements, func(v steps.Value, s *State) error {
			keys, err := v.Set()
			s.entitlements = strings.Join(slices.Compact(keys), "\n")
			return err
		}, judgeEntitlements},
		{"period_end", o.PeriodEnd, func(v steps.Value, s *State) error {
			end, err := v.Time()
			s.periodEnd = end.Unix()
			return err
		}, judgePeriodEnd},
	}
	return slices.DeleteFunc(all, func(o observer) bool { return o.steps == nil })
}

func judgeCredits(w Want, s State) (expected, found string) {
	if w.credits == nil || w.credits.holds(s.Credits) {
		return "", ""
	}
	return w.credits.String(), fmt.Sprint(s.Credits)
}

func judgeAccess(w Want, s State) (expected, found string) {
	if w.access == nil || *w.access == s.access {
		return "", ""
	}
	return fmt.Sprint(*w.access), fmt.Sprint(s.access)
}

func judgeEntitlements(w Want, s State) (expected, found string) {
	if w.entitlements == nil || strings.Join(*w.entitlements, "\n") == s.entitlements {
		return "", ""
	}
	want, got := *w.entitlements, s.keys()
	expected, found = keyList(want), keyList(got)
	if missing := without(want, got); len(want) > maxKeys && len(missing) > 0 {
		found += ", lacking " + missing[0]
		if len(missing) > 1 {
			found += fmt.Sprintf(" and %d more", len(missing)-1)
		}
	}
	return expected, found
}

const maxKeys = 6

func keyList(keys []string) string {
	if len(keys) > maxKeys {
		return fmt.Sprintf("[%d keys]", len(keys))
	}
	return "[" + strings.Join(keys, ", ") + "]"
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(s T) bool { return slices.Contains(some, s) })
}

func judgePeriodEnd(w Want, s State) (expected, found string) {
	if w.periodEnd == nil || w.periodEnd.Unix() == s.periodEnd {
		return "", ""
	}
	return timeText(*w.periodEnd), timeText(time.Unix(s.periodEnd, 0))
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "none"
	}
	return t.UTC().Format(time.RFC3339)
}

// State reads the account now. An observer that fails is never read as zero: it ends the story as unproven.
func (t *Trial) State() (s State) {
	t.adopt()
	var err error
	if !slices.ContainsFunc(t.observers(), func(o observer) bool { return !onlySQL(o.steps) }) {
		s, err = t.read(t.r.ctx, t.r.instances[0])
	} else {
		for range 2 { // the app may have been going down from an earlier fault
			t.call(func(in *instance) { s, err = t.read(t.r.ctx, in) })
			if err == nil {
				break
			}
		}
	}
	t.must(err)
	return s
}

func (t *Trial) read(ctx context.Context, in *instance) (s State, err error) {
	for _, o := range t.observers() {
		if err := t.observe(ctx, in, o, &s); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (t *Trial) observe(ctx context.Context, in *instance, o observer, s *State) error {
	if !onlySQL(o.steps) { // what the app does to answer is no part of the story
		defer t.lookAway()()
	}
	value, err := t.r.steps.Run(ctx, o.steps, t.scope(in, nil))
	if err != nil {
		return err
	}
	return o.read(value, s)
}

func (t *Trial) lookAway() (back func()) {
	count := func(n int) {
		t.r.mu.Lock()
		defer t.r.mu.Unlock()
		t.observing += n
	}
	count(1)
	return func() { count(-1) }
}

// VetObservers ends the story if an observer makes the app call Stripe: it would show Stripe's state and not the app's.
func (t *Trial) VetObservers() {
	r := t.r
	calls := func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.stripeCalls
	}
	for _, o := range t.observers() {
		if onlySQL(o.steps) {
			continue
		}
		r.solo(true, func() {
			for range 3 { // once could be a worker of the app's
				before := calls()
				t.must(t.observe(r.ctx, r.anyInstance(), o, &State{}))
				if calls() == before {
					return
				}
			}
			t.Skip("observe.%s makes the app call Stripe, so it cannot show what the app has stored; observe the database, or a page that reads only that", o.name)
		})
	}
}
