package tillproof

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tillproof/tillproof/internal/store"
)

// A Subject names something that one worker at a time brings up to date, such as
// a customer. It has two string fields, Kind and Key. The kinds "event", "job"
// and "message:…" are the runtime's own.
type Subject = store.Subject

// Priority orders due work. A subject has the highest of its signals.
type Priority int

const (
	// Urgent is for work that a person waits on. It is the zero value.
	Urgent Priority = iota
	// Bulk is for work that arrives in floods, such as renewals.
	Bulk
	// Background is for catch-up and repair.
	Background
)

// A Signal says that a subject may have changed. One attempt settles all the
// signals stored before it began, so a burst of them costs few reads.
type Signal struct {
	Subject
	Priority Priority
}

// Route turns each event of a type into signals, which are stored with it. fn
// must be quick and depend on the event alone. An event with no signals and no
// [Runtime.On] handler is acknowledged and not stored.
func (r *Runtime[Tx]) Route(eventType string, fn func(e Event) []Signal) {
	register(r.routes, "route's event type", eventType, fn)
}

// Signal stores signals for the workers. It unparks their subjects.
func (r *Runtime[Tx]) Signal(ctx context.Context, signals ...Signal) error {
	if err := checkSignals(signals); err != nil || len(signals) == 0 {
		return err
	}
	defer r.wake()
	return r.accept(ctx, store.Intake{Durable: true, Patience: r.cfg.Lease}, []*submission{{signals: signals}})
}

// Wake unparks and makes due those of subjects that are unsettled, and leaves
// the others alone. It takes the runtime's own kinds too.
func (r *Runtime[Tx]) Wake(ctx context.Context, subjects ...Subject) error {
	defer r.wake()
	_, err := r.store.Wake(ctx, subjects...)
	return err
}

func checkKind(kind string) error {
	if kind == store.EventKind || kind == store.JobKind || strings.HasPrefix(kind, store.MessageKind) {
		return fmt.Errorf("tillproof: the kind %q is reserved", kind)
	}
	return checkName("subject's kind", kind)
}

func checkSignals(signals []Signal) error {
	for _, s := range signals {
		if err := cmp.Or(checkKind(s.Kind), checkName("subject's key", s.Key)); err != nil {
			return err
		}
		if s.Priority < Urgent || s.Priority > Background {
			return fmt.Errorf("tillproof: %d is not a priority", s.Priority)
		}
	}
	return nil
}
