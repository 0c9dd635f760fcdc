package tillproof

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/tillproof/tillproof/internal/store"
)

// eventsPerWorker lets enough events wait in memory to fill shared transactions.
const eventsPerWorker = 16

// Run works the queue and the jobs until ctx ends: the inbox, retries, the outbox
// and pruning. Run it on one replica or all. It outlasts database failures.
//
// When ctx ends it gives work in progress [Tuning.Wait] to finish, cancels what
// is left, and returns nil once every handler has.
func (r *Runtime[Tx]) Run(ctx context.Context) error {
	w := r.newWorker(ctx)
	if !r.worker.CompareAndSwap(nil, w) {
		w.stop()
		return errors.New("tillproof: Run is already running")
	}
	defer r.worker.Store(nil)

	var loops sync.WaitGroup
	defer loops.Wait()
	defer w.stop()
	loops.Go(func() { r.beat(ctx) })
	for name, j := range r.jobs {
		loops.Go(func() { r.schedule(ctx, name, j) })
	}
	for failures := 0; ctx.Err() == nil; {
		if _, err := w.claim(); err != nil {
			r.cfg.Logger.ErrorContext(ctx, "tillproof: cannot claim work", "error", err)
			failures++
			_ = sleep(ctx, min(r.cfg.backoff(failures), 5*r.cfg.Poll), nil)
			continue
		}
		failures = 0
		_ = sleep(ctx, r.cfg.Poll, w.wakeUp)
	}
	return nil
}

// Drain works the queue until nothing is due, for a command or a scheduled
// function that has no [Runtime.Run]. It runs no jobs. Work that fails is left
// for its retry, and is not an error.
func (r *Runtime[Tx]) Drain(ctx context.Context) error {
	w := r.newWorker(ctx)
	defer w.stop()
	for ctx.Err() == nil {
		if idle, err := w.claim(); idle || err != nil {
			return err
		}
		_ = sleep(ctx, r.cfg.Poll, w.wakeUp)
	}
	return ctx.Err()
}

// wake tells this process's worker, if any, that work may be due.
func (r *Runtime[Tx]) wake() {
	if w := r.worker.Load(); w != nil {
		w.wake()
	}
}

// A worker claims as much due work as it has room for.
type worker[Tx any] struct {
	r      *Runtime[Tx]
	ctx    context.Context // of its attempts
	cancel context.CancelCauseFunc
	wakeUp chan struct{}
	active sync.WaitGroup

	mu       sync.Mutex
	lanes    map[string]*lane // by kind, so that a slow kind cannot starve another
	suspects int
	stopped  bool
}

type lane struct {
	size, used, low int
	backlog         bool // more may be due than there was room for
}

func (r *Runtime[Tx]) newWorker(ctx context.Context) *worker[Tx] {
	w := &worker[Tx]{r: r, wakeUp: make(chan struct{}, 1), lanes: map[string]*lane{}}
	w.ctx, w.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	for kind := range r.kinds {
		w.lanes[kind] = &lane{size: r.cfg.Workers}
	}
	if len(r.handlers) > 0 {
		w.lanes[store.EventKind] = &lane{size: r.cfg.Workers * eventsPerWorker}
	}
	return w
}

func (w *worker[Tx]) wake() {
	select {
	case w.wakeUp <- struct{}{}:
	default:
	}
}

// claim starts due work, and reports whether none was running or found.
func (w *worker[Tx]) claim() (idle bool, err error) {
	rooms, suspect, idle := w.rooms()
	if len(rooms) == 0 {
		return idle, nil
	}
	ctx, cancel := w.r.bookkeeping(w.ctx)
	defer cancel()
	claims, err := w.r.store.Claim(ctx, rooms, suspect, w.r.cfg.Lease)
	if err != nil {
		return false, err
	}

	w.mu.Lock()
	got := map[string]int{}
	for _, c := range claims {
		w.count(c, 1)
		got[c.Kind]++
	}
	for _, room := range rooms {
		l := w.lanes[room.Kind]
		l.backlog = got[room.Kind] >= room.Any || l.low >= l.lowSize()
	}
	w.mu.Unlock()
	w.start(claims, nil)
	return idle && len(claims) == 0, nil
}

func (l *lane) lowSize() int { return (l.size + 1) / 2 }

func (w *worker[Tx]) rooms() (rooms []store.Room, suspect, idle bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	idle = true
	for _, kind := range slices.Sorted(maps.Keys(w.lanes)) {
		l := w.lanes[kind]
		idle = idle && l.used == 0
		if l.used >= l.size || kind == store.EventKind && l.backlog && !l.worthFilling() {
			l.backlog = true
			continue
		}
		rooms = append(rooms, store.Room{Kind: kind, Any: l.size - l.used, Low: max(0, l.lowSize()-l.low)})
	}
	return rooms, w.suspects == 0, idle
}

// worthFilling keeps a backlog of events from being claimed a few at a time.
func (l *lane) worthFilling() bool { return l.size-l.used >= l.size/4 }

// count adds n times c to what is running. The caller holds mu.
func (w *worker[Tx]) count(c store.Claim, n int) {
	l := w.lanes[c.Kind]
	l.used += n
	if c.Priority != int(Urgent) {
		l.low += n
	}
	if c.Suspect {
		w.suspects += n
	}
	w.active.Add(n)
}

func (w *worker[Tx]) ended(a *attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count(a.Claim, -1)
	l := w.lanes[a.Kind]
	// A subject may have been signalled again, or have signalled others.
	if a.Kind != store.EventKind || a.Suspect || l.backlog || l.used == 0 && w != w.r.worker.Load() {
		w.wake()
	}
}

var reservation = store.Claim{Subject: Subject{Kind: store.EventKind}}

// reserveEvent makes room for an event that is about to be stored, unless older
// ones are waiting. useReservation must follow a success.
func (w *worker[Tx]) reserveEvent() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	l := w.lanes[store.EventKind]
	l.backlog = l.backlog || l.used >= l.size
	if w.stopped || l.backlog {
		return false
	}
	w.count(reservation, 1)
	return true
}

// useReservation starts the event's claim, or gives the room back if it has none.
func (w *worker[Tx]) useReservation(claims []store.Claim, e *Event) {
	if len(claims) == 0 {
		w.ended(&attempt{Claim: reservation})
		return
	}
	w.start(claims, e)
}

func (w *worker[Tx]) start(claims []store.Claim, e *Event) {
	w.r.sharing.add(w.r.start(w.ctx, claims, e, w.ended)...)
}

func (w *worker[Tx]) stop() {
	w.mu.Lock()
	w.stopped = true
	w.mu.Unlock()
	defer within(w.r.cfg.Wait, func() { w.cancel(errStopping) })()
	w.active.Wait()
}
