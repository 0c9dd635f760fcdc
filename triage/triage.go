// Package triage answers an operator's questions: is anything stuck, why, and
// what became of this payment? The commands and the console are built on it.
//
//	desk := store.Triage() // a postgres.Store
//	desk.Stripe = b        // optional: a billing.Billing
//	story, err := desk.Why(ctx, "cus_123")
//
// It runs no handler. Work that it replays is done by the app's workers.
package triage

import (
	"context"
	"errors"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// ErrUnknown means that nothing is stored about an id.
var ErrUnknown = errors.New("nothing is stored about")

// A Desk looks into the runtime's database.
type Desk struct {
	Store

	// Stripe, if set, lets Why follow ids that no stored event names, and Doctor
	// check the key and the endpoint.
	Stripe Stripe
}

// A Subject names a piece of work. It is tillproof.Subject.
type Subject = store.Subject

// Store is the part of a [Desk] that package postgres provides.
type Store interface {
	// CheckSchema fails if a migration is missing.
	CheckSchema(ctx context.Context) error

	// Status measures the queue.
	Status(ctx context.Context) (Status, error)

	// History describes the last n steps of time, oldest first, for up to a
	// week. A step is a whole number of minutes.
	History(ctx context.Context, step time.Duration, n int) ([]Sample, error)

	// Work lists unsettled work, oldest first.
	Work(ctx context.Context, f WorkFilter) ([]Work, error)

	// Events lists stored events, newest first.
	Events(ctx context.Context, f EventFilter) ([]Event, error)

	// EventTypes lists the types of the stored events.
	EventTypes(ctx context.Context) ([]string, error)

	// Event reads one event, or fails with [ErrUnknown].
	Event(ctx context.Context, id string) (EventDetail, error)

	// Story gathers what is stored about ids. Use [Desk.Why].
	Story(ctx context.Context, ids ...string) (Story, error)

	// Replay gives those of subjects that are parked or retrying a fresh start,
	// and counts them. It never repeats an effect: a message whose receiver may
	// have forgotten its key is parked again, unsent.
	Replay(ctx context.Context, subjects ...Subject) (int, error)

	// ReplayAll replays everything that is parked.
	ReplayAll(ctx context.Context) (int, error)

	// Resend replays a parked message however old its key is, and reports whether
	// it was parked. If an earlier attempt arrived, the receiver may act twice.
	Resend(ctx context.Context, message Subject) (bool, error)

	// Dismiss settles parked work without its effect, and reports whether it was
	// parked. Its story shows the dismissal.
	Dismiss(ctx context.Context, s Subject) (bool, error)

	// Erase removes the event payloads and message bodies of a customer (cus_…)
	// or of a guest's Checkout Session (cs_…). Ids, keys, grants and records stay,
	// so nothing is granted again and a refund still works.
	Erase(ctx context.Context, id string) (Erasure, error)
}

// Stripe is the part of a [Desk] that package billing provides.
type Stripe interface {
	// Locate names the payments, or else the customer, that an object belongs to.
	Locate(ctx context.Context, id string) ([]string, error)

	// Diagnose checks the API key against a stored event, whose ID is empty if
	// there is none, and the endpoint with a URL, or if that is empty any.
	Diagnose(ctx context.Context, stored EventDetail, endpoint string) []Finding
}

// An Erasure is the result of Erase.
type Erasure struct {
	Events   int `json:"events"`
	Messages int `json:"messages"`

	// Kept counts the payloads and bodies that unsettled work still needs. Erase
	// again once it is settled or dismissed.
	Kept int `json:"kept"`
}
