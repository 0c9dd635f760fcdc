package triage

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/human"
)

// StoryLimit is the most that a [Story] holds in any one list.
const StoryLimit = 200

// A Story is what is stored about an id. Its lists put the newest first, except
// Work. Events and attempts go back only as far as the runtime's Retention.
type Story struct {
	ID        string    `json:"id"`
	Via       []string  `json:"via,omitempty"` // what Stripe said that ID belongs to
	Work      []Work    `json:"work,omitempty"`
	Events    []Event   `json:"events,omitempty"`
	Attempts  []Attempt `json:"attempts,omitempty"`
	Grants    []Grant   `json:"grants,omitempty"`
	Messages  []Message `json:"messages,omitempty"`
	Records   []Record  `json:"records,omitempty"`
	Truncated bool      `json:"truncated,omitzero"` // a list reached [StoryLimit]
}

// An Attempt stands for those on one subject that ended alike, short of success.
type Attempt struct {
	Kind    string    `json:"kind"`
	Key     string    `json:"key"`
	Outcome State     `json:"outcome"` // Retrying, Parked or Ignored
	Error   string    `json:"error"`
	Count   int       `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// A Grant is what a payment gave, and what refunds and disputes have left of it.
type Grant struct {
	Payment string    `json:"payment"`
	Name    string    `json:"name"`
	Account string    `json:"account"`
	Full    int64     `json:"full"`
	Kept    int64     `json:"kept"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// A Message is a remote effect in the outbox.
type Message struct {
	Topic   string    `json:"topic"`
	Key     string    `json:"key"`
	State   State     `json:"state"` // Settled, Pending or Parked
	Created time.Time `json:"created"`
}

// A Record is what was last applied of a customer or a payment.
type Record struct {
	Kind     string          `json:"kind"`
	Key      string          `json:"key"`
	Customer string          `json:"customer,omitzero"`
	Account  string          `json:"account,omitzero"`
	Value    json.RawMessage `json:"value"`
	Updated  time.Time       `json:"updated"`
}

// Why tells the story of a Stripe id, one of the app's accounts or a message's
// key. It fails with [ErrUnknown] if there is none.
func (d *Desk) Why(ctx context.Context, id string) (Story, error) {
	id = strings.TrimSpace(id)
	story, err := d.Story(ctx, id)
	if err == nil && story.longest() == 0 && d.Stripe != nil {
		var via []string
		if via, err = d.Stripe.Locate(ctx, id); err != nil {
			return Story{}, fmt.Errorf("%w %q, and Stripe could not be asked: %w", ErrUnknown, id, err)
		}
		story, err = d.Story(ctx, via...)
		story.Via = via
	}
	switch {
	case err != nil:
		return Story{}, err
	case story.longest() == 0 && len(story.Via) > 0:
		return Story{}, fmt.Errorf("%w %q, which Stripe knows as part of %s; try `tillproof audit`", ErrUnknown, id, strings.Join(story.Via, ", "))
	case story.longest() == 0:
		return Story{}, fmt.Errorf("%w %q", ErrUnknown, id)
	}
	story.ID, story.Truncated = id, story.longest() >= StoryLimit
	return story, nil
}

func (s Story) longest() int {
	return max(len(s.Work), len(s.Events), len(s.Attempts), len(s.Grants), len(s.Messages), len(s.Records))
}

// State is the worst state of the story's work: Parked, Pending or Settled.
func (s Story) State() State {
	switch {
	case slices.ContainsFunc(s.Work, func(w Work) bool { return w.State == Parked }):
		return Parked
	case len(s.Work) > 0:
		return Pending
	}
	return Settled
}

// A Step is one line of a story's timeline.
type Step struct {
	At    time.Time
	What  string // event, attempt, grant, message or record
	ID    string
	Text  string
	State State // empty if it has none
}

// Timeline puts the story in order, oldest first.
func (s Story) Timeline() []Step {
	var steps []Step
	for _, e := range slices.Backward(s.Events) {
		text := e.Type
		if !e.Delivered {
			text += ", found by catch-up"
		}
		steps = append(steps, Step{e.Received, "event", e.ID, text, e.State})
	}
	for _, a := range s.Attempts {
		text := a.Error
		if a.Count > 1 {
			text += fmt.Sprintf(" (%d times in %s)", a.Count, human.Duration(a.Last.Sub(a.First)))
		}
		steps = append(steps, Step{a.Last, "attempt", a.Key, text, a.Outcome})
	}
	for _, g := range s.Grants {
		steps = append(steps, Step{g.Created, "grant", g.Payment, fmt.Sprintf("%d %s to account %s", g.Full, g.Name, g.Account), ""})
		if g.Kept != g.Full || g.Updated.After(g.Created) {
			steps = append(steps, Step{g.Updated, "grant", g.Payment, fmt.Sprintf("account %s keeps %d of %d %s", g.Account, g.Kept, g.Full, g.Name), ""})
		}
	}
	for _, m := range s.Messages {
		steps = append(steps, Step{m.Created, "message", m.Key, "for " + m.Topic, m.State})
	}
	for _, r := range s.Records {
		text := r.Kind + " last recorded, for no account"
		if r.Account != "" {
			text = r.Kind + " last recorded, for account " + r.Account
		}
		steps = append(steps, Step{r.Updated, "record", r.Key, text, ""})
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.At.Compare(b.At) })
	return steps
}
