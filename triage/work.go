package triage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// A State says how far an event or a piece of work has come.
type State string

// An event is settled, pending or parked. Pending work is due, running or retrying.
const (
	Settled  State = "settled"
	Pending  State = "pending"
	Parked   State = "parked"
	Due      State = "due"
	Running  State = "running"
	Retrying State = "retrying"
	Ignored  State = "ignored" // only of an [Attempt]
)

// Work is a subject with something left to do.
type Work struct {
	Kind     string    `json:"kind"`
	Key      string    `json:"key"`
	State    State     `json:"state"`
	Attempts int       `json:"attempts"`
	Since    time.Time `json:"since"`
	RunAt    time.Time `json:"run_at"` // when its backoff or lease ends
	Error    string    `json:"error,omitzero"`
}

// Subject names w.
func (w Work) Subject() Subject { return Subject{Kind: w.Kind, Key: w.Key} }

// IsMessage reports whether w sends a message of the outbox.
func (w Work) IsMessage() bool { return strings.HasPrefix(w.Kind, store.MessageKind) }

// Stuck reports whether a replay would start w sooner.
func (w Work) Stuck() bool { return w.State == Parked || w.State == Retrying }

// A WorkFilter chooses between parked work and the rest.
type WorkFilter struct {
	Parked        bool
	Offset, Limit int // Limit defaults to [DefaultLimit]
}

// DefaultLimit is the length of a list whose filter has no Limit.
const DefaultLimit = 50

// Stuck finds the parked or retrying work whose key is id, or if there is none,
// that in the story of id. A kind narrows it. Finding nothing is an error.
func (d *Desk) Stuck(ctx context.Context, id, kind string) ([]Work, error) {
	story, err := d.Why(ctx, id)
	if err != nil {
		return nil, err
	}
	stuck := slices.DeleteFunc(story.Work, func(w Work) bool { return !w.Stuck() || kind != "" && w.Kind != kind })
	if slices.ContainsFunc(stuck, func(w Work) bool { return w.Key == story.ID }) {
		stuck = slices.DeleteFunc(stuck, func(w Work) bool { return w.Key != story.ID })
	}
	if len(stuck) == 0 {
		return nil, fmt.Errorf("%q has no %s that is parked or retrying", story.ID, strings.TrimSpace(kind+" work"))
	}
	return stuck, nil
}
