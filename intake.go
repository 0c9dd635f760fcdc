package tillproof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

const (
	maxGroup      = 256     // submissions in one statement
	maxGroupBytes = 1 << 20 // of payloads, unless one alone is larger
	// groupPatience is the longest that a group waits for a lock before its
	// members go on separately.
	groupPatience = 100 * time.Millisecond
)

// A submission is what one caller wants stored: an event, signals, or both.
type submission struct {
	cause   string // the event's id, or a name made up for the signals
	event   *Event
	handled bool // the event has an On handler
	signals []Signal

	claimEvent   bool // lease these in the same statement
	claimSignals bool
	durable      bool

	known  bool // the event was stored before
	claims []store.Claim
	done   chan error
}

func (s *submission) urgent() bool {
	return s.handled || slices.ContainsFunc(s.signals, func(s Signal) bool { return s.Priority == Urgent })
}

func (s *submission) size() int {
	if s.event == nil {
		return 0
	}
	return len(s.event.Payload)
}

func (r *Runtime[Tx]) ours(e Event) bool {
	return e.Live == (r.cfg.Mode == LiveMode) && (e.Account == "" || r.cfg.Connected != nil && r.cfg.Connected(e.Account))
}

// plan works out what e asks for. It returns nil if that is nothing.
func (r *Runtime[Tx]) plan(e Event) (*submission, error) {
	s := &submission{cause: e.ID, event: &e, handled: r.handlers[e.Type] != nil}
	if route := r.routes[e.Type]; route != nil {
		err := r.guard(func() error {
			s.signals = route(e)
			return checkSignals(s.signals)
		})
		if err != nil {
			return nil, err
		}
	}
	if !s.handled && len(s.signals) == 0 {
		return nil, nil
	}
	return s, nil
}

// Ingest stores events that were read from Stripe's API, and so have no
// signature, for the workers to handle at [Background] priority. It counts those
// that are new. Like a delivery, it drops events that are not handled.
func (r *Runtime[Tx]) Ingest(ctx context.Context, payloads ...[]byte) (added int, err error) {
	var queue []*submission
	for _, payload := range payloads {
		e, err := parseEvent(payload)
		if err != nil {
			return 0, err
		}
		if !r.ours(e) {
			continue
		}
		s, err := r.plan(e)
		if err != nil {
			return 0, fmt.Errorf("event %s: %w", e.ID, err)
		}
		if s != nil {
			queue = append(queue, s)
		}
	}
	defer r.wake()
	for len(queue) > 0 {
		var group []*submission
		group, queue = takeGroup(queue, false)
		in := store.Intake{Priority: int(Background), Durable: true, Patience: r.cfg.Lease}
		if err := r.accept(ctx, in, group); err != nil {
			return added, err
		}
		for _, s := range group {
			if !s.known {
				added++
			}
		}
	}
	return added, nil
}

// post stores an event for the workers. If this process has one with room, the
// event is leased to it by the same statement.
func (r *Runtime[Tx]) post(s *submission) error {
	w := r.worker.Load()
	s.durable = true
	s.claimEvent = s.handled && s.size() <= store.SmallPayload && w != nil && w.reserveEvent()
	err := r.submit(s)
	if s.claimEvent {
		w.useReservation(s.claims, s.event)
	}
	if len(s.signals) > 0 || !s.claimEvent {
		r.wake()
	}
	return err
}

func (r *Runtime[Tx]) initIntake() {
	r.intake = batcher[*submission]{patience: 20 * time.Millisecond, take: takeGroup, run: r.commitGroup}
}

// submit stores s with whatever else is waiting. It cannot be cancelled, because
// s may come back with leases that someone has to use.
func (r *Runtime[Tx]) submit(s *submission) error {
	s.done = make(chan error, 1)
	r.intake.do(s)
	return <-s.done
}

func takeGroup(queue []*submission, onlyFull bool) (group, rest []*submission) {
	n, bytes := 1, queue[0].size()
	for ; n < min(len(queue), maxGroup); n++ {
		if bytes += queue[n].size(); bytes > maxGroupBytes {
			break
		}
	}
	if onlyFull && n == len(queue) {
		return nil, queue
	}
	return queue[:n], append([]*submission(nil), queue[n:]...)
}

func (r *Runtime[Tx]) commitGroup(group []*submission) {
	ctx, cancel := r.bookkeeping(context.Background())
	defer cancel()
	in := store.Intake{Delivered: true, Patience: groupPatience}
	if len(group) == 1 {
		in.Patience = r.cfg.Wait
	}
	err := r.accept(ctx, in, group)
	for _, s := range group {
		if err != nil && len(group) > 1 && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			go r.commitGroup([]*submission{s}) // The fault may be one member's.
		} else {
			s.done <- err
		}
	}
}

// accept stores a group in one statement and tells each member what came of it.
// in.Priority is the best that any of its work gets.
func (r *Runtime[Tx]) accept(ctx context.Context, in store.Intake, group []*submission) error {
	in.Lease = r.cfg.Lease
	byCause := make(map[string]*submission, len(group))
	for _, s := range group {
		in.Durable = in.Durable || s.durable
		if s.known = byCause[s.cause] != nil; s.known {
			continue
		}
		byCause[s.cause] = s
		if e := s.event; e != nil {
			in.Events = append(in.Events, store.Event{
				ID: e.ID, Type: e.Type, Object: e.ObjectID, Customer: e.Customer, Created: e.Created,
				Payload: e.Payload, Handled: s.handled, Claim: s.claimEvent,
			})
		}
		for _, signal := range s.signals {
			in.Signals = append(in.Signals, store.Signal{
				Subject: signal.Subject, Priority: max(int(signal.Priority), in.Priority),
				Cause: s.cause, Claim: s.claimSignals && r.kinds[signal.Kind] != nil,
			})
		}
	}
	known, claims, err := r.store.Accept(ctx, in)
	if err != nil {
		return err
	}
	for _, id := range known {
		byCause[id].known = true
	}
	owners := map[Subject]*submission{}
	for _, signal := range slices.Backward(in.Signals) {
		if s := byCause[signal.Cause]; signal.Claim && !s.known {
			owners[signal.Subject] = s
		}
	}
	for _, c := range claims {
		owner := owners[c.Subject]
		if c.Kind == store.EventKind {
			owner = byCause[c.Key]
		}
		owner.claims = append(owner.claims, c)
	}
	return nil
}
