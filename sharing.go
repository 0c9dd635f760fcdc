package tillproof

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// When events arrive faster than they commit, those that are waiting share a
// transaction. If anything goes wrong in it, or it is slow, it is rolled back and
// each event runs again alone, with no attempt used.

const (
	// A group is full when its handlers are expected to take this long. It is
	// shorter inline, where a sender waits for each event before its next.
	inlineBudget, inboxBudget = 8 * time.Millisecond, 40 * time.Millisecond
	// shareLimit is how long they may take, and so hold up one another.
	shareLimit = 250 * time.Millisecond
)

var errShareTooSlow = errors.New("tillproof: a shared transaction was too slow")

type sharing struct {
	batcher[*attempt]
	budget int64 // in nanoseconds, like a handler's cost
	// customers are in a running group. A second group with one of them would
	// most likely wait for its row, and keep all its own rows locked meanwhile.
	customers map[string]bool
}

func (r *Runtime[Tx]) initSharing() {
	r.sharing = sharing{
		batcher:   batcher[*attempt]{patience: inlineBudget, take: r.takeShare, run: r.runShare},
		budget:    int64(inlineBudget),
		customers: map[string]bool{},
	}
	if r.cfg.Inbox {
		r.sharing.budget = int64(inboxBudget)
	}
}

// prepare gives an attempt its event, if that is at hand, and reports whether it
// may share a transaction.
func (r *Runtime[Tx]) prepare(a *attempt, e *Event) bool {
	if a.event = e; e == nil {
		parsed, err := parseEvent(a.Payload)
		if err != nil {
			return false // It is large or erased, and handleAlone finds out which.
		}
		a.event = &parsed
	}
	h := r.handlers[a.event.Type]
	return h != nil && r.cfg.Batch > 1 && a.Attempts == 1 && a.Failures == 0 && h.cost.Load() < r.sharing.budget
}

func (r *Runtime[Tx]) takeShare(queue []*attempt, onlyFull bool) (group, rest []*attempt) {
	free := func(a *attempt) bool { return !r.sharing.customers[a.event.Customer] }
	size, cost, full := 0, int64(0), false
	for _, a := range queue {
		if free(a) {
			size, cost = size+1, cost+r.handlers[a.event.Type].cost.Load()
			if full = size == r.cfg.Batch || cost >= r.sharing.budget; full {
				break
			}
		}
	}
	if onlyFull && !full {
		return nil, queue
	}
	rest = slices.DeleteFunc(queue, func(a *attempt) bool {
		taken := len(group) < size && free(a)
		if taken {
			group = append(group, a)
		}
		return taken
	})
	if len(group) > 1 {
		r.sharing.mark(group, true)
	}
	return group, rest
}

func (s *sharing) mark(group []*attempt, running bool) {
	for _, a := range group {
		if running && a.event.Customer != "" {
			s.customers[a.event.Customer] = true
		} else {
			delete(s.customers, a.event.Customer)
		}
	}
}

func (r *Runtime[Tx]) runShare(group []*attempt) {
	if len(group) == 1 {
		r.run(group[0], func() error { return r.handleAlone(group[0]) })
		return
	}
	// Groups in other processes then take their customers' rows in the same order.
	slices.SortStableFunc(group, func(a, b *attempt) int { return strings.Compare(a.event.Customer, b.event.Customer) })
	defer within(shareLimit, func() { r.sharing.update(func() { r.sharing.mark(group, false) }) })()

	ctx, cancel := context.WithTimeout(context.Background(), r.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(group[0].ctx, cancel)() // A shutdown reaches it this way.
	s := &share{left: group}
	err := errExited
	defer func() {
		for _, a := range s.leave(false) {
			// After a handler's own commit, running again could double or skip any member's effect.
			if err == nil || errors.Is(err, store.ErrTxEnded) {
				r.end(a, err)
			} else {
				r.goAlone(a)
			}
		}
	}()
	// The server enforces the limit too, and so frees the rows of a handler that
	// ignores its context.
	opts := store.TxOptions{Stall: shareLimit, Timeout: shareLimit, Shared: true}
	err = r.guard(func() error {
		return r.commitEvents(ctx, opts, group, func(call func(*attempt) error) error {
			watchdog := time.AfterFunc(shareLimit, func() {
				cancel()
				for _, a := range s.leave(true) {
					r.goAlone(a)
				}
			})
			defer watchdog.Stop()
			for _, a := range group {
				if !s.enter(a) {
					return errShareTooSlow
				}
				if err := call(a); err != nil {
					return err
				}
			}
			if !watchdog.Stop() {
				return errShareTooSlow
			}
			return nil
		})
	})
}

// A share hands each member of a group back exactly once.
type share struct {
	mu      sync.Mutex
	left    []*attempt
	current *attempt // whose handler was called last
}

// enter reports whether a is still in the group, and makes it the current one.
func (s *share) enter(a *attempt) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = a
	return slices.Contains(s.left, a)
}

// leave removes and returns the members. With spareCurrent it keeps the one whose
// handler may be running, which must not run twice at once.
func (s *share) leave(spareCurrent bool) (gone []*attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	members := s.left
	s.left = nil
	for _, a := range members {
		if spareCurrent && a == s.current {
			s.left = append(s.left, a)
		} else {
			gone = append(gone, a)
		}
	}
	return gone
}
