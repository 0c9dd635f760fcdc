// Package tillproof makes one Stripe event produce one effect.
package tillproof

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// Store is the database under a [Runtime]. Package postgres provides it.
type Store[Tx any] = store.Store[Tx]

// A Runtime receives Stripe's events and runs their handlers. Register all
// handlers before it serves or runs.
type Runtime[Tx any] struct{ cfg Config }

// New returns a runtime on s. It does not touch the database.
func New[Tx any](s Store[Tx], cfg Config) (*Runtime[Tx], error) {
	cfg, err := cfg.withDefaults()
	return &Runtime[Tx]{cfg}, err
}

// An Event is the envelope of a snapshot or thin event of any API version.
type Event struct {
	ID         string
	Type       string
	Created    time.Time // orders nothing
	Live       bool
	Account    string // the connected account, if any
	Context    string // to send back as Stripe-Context, if any
	APIVersion string
	Thin       bool
	ObjectID   string          // data.object.id, or a thin event's related_object.id
	ObjectType string          // data.object.object, or related_object.type
	Customer   string          // the object's customer, or its id if it is a customer
	Object     json.RawMessage // data.object; nil in a thin event
	Payload    json.RawMessage // the whole body
}

// A Subject names something that one worker at a time brings up to date. The
// kinds "event", "message" and "job" are the runtime's own.
type Subject = store.Subject

// Priority orders due work. A subject has the highest of its unsettled signals.
type Priority int

const (
	// Urgent is for work that a person waits on. It is the zero value.
	Urgent Priority = iota
	// Bulk is for work that arrives in floods, such as renewals.
	Bulk
	// Background is for catch-up and repair.
	Background
)

// A Signal says that a subject may have changed.
type Signal struct {
	Subject
	Priority Priority
}

// Work is one attempt at a subject, under its lease.
type Work[Tx any] struct {
	Subject
	Priority Priority
	Attempt  int // from 1
}

// Signal queues signals to be stored by the next Commit or Checkpoint (it may be
// called inside one). Whoever waits for this work waits for those too.
func (w *Work[Tx]) Signal(signals ...Signal) {}

// Commit runs fn in a transaction that commits only if the lease is still held,
// and settles the signals stored before the claim. Call it once, last, and
// return its error. A handler that returns nil without it commits no writes.
func (w *Work[Tx]) Commit(ctx context.Context, fn func(ctx context.Context, tx Tx) error) error {
	return errors.ErrUnsupported
}

// Checkpoint is a fenced transaction that settles nothing and restarts Timeout.
func (w *Work[Tx]) Checkpoint(ctx context.Context, fn func(ctx context.Context, tx Tx) error) error {
	return errors.ErrUnsupported
}

// On runs fn, in a fenced transaction, for each event of a type.
func (r *Runtime[Tx]) On(eventType string, fn func(ctx context.Context, tx Tx, e Event) error) {}

// Route turns each event of a type into signals, stored with the event. fn must
// be quick and pure. With no signals (and no On handler) the event is
// acknowledged and not stored. A type may have both a route and a handler.
func (r *Runtime[Tx]) Route(eventType string, fn func(e Event) []Signal) {}

// Handle sets the handler for subjects of a kind. It runs under a renewed lease
// with no connection held: read, then call [Work.Commit].
func (r *Runtime[Tx]) Handle(kind string, fn func(ctx context.Context, w *Work[Tx]) error) {}

// Signal stores signals for the workers, and unparks their subjects.
func (r *Runtime[Tx]) Signal(ctx context.Context, signals ...Signal) error {
	return errors.ErrUnsupported
}

// Settle stores signals and works them now, with all that they signal in turn,
// in either mode. Unless all is settled the error wraps [ErrUnsettled], and the
// handler's error if it ran here.
func (r *Runtime[Tx]) Settle(ctx context.Context, signals ...Signal) error {
	return errors.ErrUnsupported
}

// Ingest stores events that were read from Stripe's API, at [Background]
// priority, and counts those that are new and handled.
func (r *Runtime[Tx]) Ingest(ctx context.Context, payloads ...[]byte) (int, error) {
	return 0, errors.ErrUnsupported
}

// Every has [Runtime.Run] run a named job on one replica, first at once and then
// an interval after each success. A failure is retried with backoff.
func (r *Runtime[Tx]) Every(name string, interval time.Duration, fn func(ctx context.Context, w *Work[Tx]) error) {
}

// Exclusive runs fn now under the lease of a named job, and returns its error.
// If the job stays held for Wait, the error wraps [ErrUnsettled].
func (r *Runtime[Tx]) Exclusive(ctx context.Context, name string, fn func(ctx context.Context, w *Work[Tx]) error) error {
	return errors.ErrUnsupported
}

// Once records key in tx, and reports whether this is its first time.
func (r *Runtime[Tx]) Once(ctx context.Context, tx Tx, key string) (bool, error) {
	return false, errors.ErrUnsupported
}

// A Message is a remote effect, sent after its transaction commits.
type Message struct {
	Topic    string // chooses the sender
	Key      string // names the operation; the Idempotency-Key, 255 bytes at most
	Body     []byte
	Customer string // optional, for triage and erasure
}

// A Sender delivers the messages of one topic.
type Sender struct {
	// Send may return Permanent and Later errors.
	Send func(ctx context.Context, m Message) error
	// Window is how long the receiver remembers a key. Default 24 h.
	Window time.Duration
}

// Outbox sets the sender of a topic.
func (r *Runtime[Tx]) Outbox(topic string, s Sender) {}

// Enqueue stores m in tx. A repeated key does nothing.
func (r *Runtime[Tx]) Enqueue(ctx context.Context, tx Tx, m Message) error {
	return errors.ErrUnsupported
}

// ServeHTTP is the webhook endpoint.
func (r *Runtime[Tx]) ServeHTTP(w http.ResponseWriter, req *http.Request) {}

// Run works the queue and the jobs until ctx ends, then finishes what it began.
func (r *Runtime[Tx]) Run(ctx context.Context) error { return errors.ErrUnsupported }

// Drain works the queue until nothing is due. It runs no jobs.
func (r *Runtime[Tx]) Drain(ctx context.Context) error { return errors.ErrUnsupported }

// Health fails if the database does, or if work is due and no worker is alive.
func (r *Runtime[Tx]) Health(ctx context.Context) error { return errors.ErrUnsupported }
