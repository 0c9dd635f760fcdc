package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tillproof/tillproof/internal/pgproxy"
	"github.com/tillproof/tillproof/stripesim"
)

// A fault is armed by the plan, and fires at the next thing that it can befall.
type fault struct {
	name         string
	armed, fired atomic.Int64
}

// take uses up one arming.
func (f *fault) take() bool {
	n := f.armed.Load()
	return n > 0 && f.armed.CompareAndSwap(n, n-1)
}

func (f *fault) fire() bool {
	ok := f.take()
	if ok {
		f.fired.Add(1)
	}
	return ok
}

type faults struct {
	kinds []*fault

	kill, freeze, cut, lostReply, crash, failover *fault
	limited, serverError, hang                    *fault
	duplicate, twin, reorder, drop                *fault

	fenced   atomic.Int64
	trap     atomic.Pointer[trap]
	calm     context.Context // ends with the last purchase
	calmDown context.CancelFunc
	process  sync.Mutex // a kill would spoil a freeze
}

func newFaults() *faults {
	f := &faults{}
	kind := func(name string) *fault {
		f.kinds = append(f.kinds, &fault{name: name})
		return f.kinds[len(f.kinds)-1]
	}
	f.kill, f.freeze = kind("sigkill"), kind("freeze")
	f.cut, f.lostReply = kind("cut-connection"), kind("lost-commit-reply")
	f.crash, f.failover = kind("postgres-crash"), kind("postgres-failover")
	f.limited, f.serverError, f.hang = kind("stripe-429"), kind("stripe-500"), kind("stripe-hang")
	f.duplicate, f.twin = kind("duplicate-event"), kind("twin-event")
	f.reorder, f.drop = kind("reordered-event"), kind("dropped-event")
	f.calm, f.calmDown = context.WithCancel(context.Background())
	return f
}

func (f *faults) total() (n int64) {
	for _, kind := range f.kinds {
		n += kind.fired.Load()
	}
	return n
}

type mishap func(context.Context, *rand.Rand) error

// plan returns lists of mishaps. Those of one list happen in turn, and the lists overlap.
func (s *storm) plan(size chaosSize) [][]mishap {
	times := func(n int, m mishap) []mishap { return slices.Repeat([]mishap{m}, n) }
	arm := func(f *fault, n int, burst int64) []mishap {
		return times(n, func(_ context.Context, random *rand.Rand) error {
			f.armed.Add(1 + random.Int64N(burst))
			return nil
		})
	}
	counted := func(f *fault, do func(context.Context) error) mishap {
		return func(ctx context.Context, _ *rand.Rand) error {
			f.fired.Add(1) // If it fails, so does the run.
			return do(ctx)
		}
	}
	crashes := times(size.crashes, counted(s.crash, s.crashDatabase))
	n := size.others
	return [][]mishap{
		times(size.kills, s.killReplica),
		slices.Repeat([]mishap{s.outsleepRefund, s.outsleepCancellation}, size.freezes/2),
		slices.Insert(crashes, 1, counted(s.failover, s.failOver)),
		arm(s.cut, n, 3), arm(s.lostReply, n, 3),
		// A single error is retried within the attempt, so these come in bursts.
		arm(s.limited, n/4, 24), arm(s.serverError, n/4, 24), arm(s.hang, size.hangs, 1),
		arm(s.duplicate, n, 3), arm(s.twin, n, 3), arm(s.reorder, n, 3), arm(s.drop, n, 1),
	}
}

// follow spreads mishaps over the first nine tenths of the purchases.
func (s *storm) follow(ctx context.Context, mishaps []mishap, stream uint64, purchases int) error {
	random := rand.New(rand.NewPCG(s.seed, ^stream))
	span := purchases * 9 / 10 / len(mishaps)
	for i, m := range mishaps {
		if err := s.reach(ctx, i*span+random.IntN(span)); err != nil {
			return err
		}
		if err := m(ctx, random); err != nil {
			return err
		}
	}
	return nil
}

func (s *storm) killReplica(ctx context.Context, random *rand.Rand) error {
	s.process.Lock()
	defer s.process.Unlock()
	r := s.replicas[random.IntN(len(s.replicas))]
	r.Kill()
	s.kill.fired.Add(1)
	return r.Ready(ctx)
}

func (f *faults) databaseHooks() pgproxy.Hooks {
	says := func(t *pgproxy.Trip, text string) bool {
		return slices.ContainsFunc(t.SQL, func(sql string) bool { return strings.Contains(sql, text) })
	}
	return pgproxy.Hooks{
		Before: func(*pgproxy.Trip) pgproxy.Fault {
			if f.cut.fire() {
				return pgproxy.Cut
			}
			return pgproxy.NoFault
		},
		After: func(t *pgproxy.Trip) pgproxy.Fault {
			if strings.HasPrefix(t.Err, "TP001") && says(t, "tillproof.finish") {
				f.fenced.Add(1)
			}
			// The commits that a 2xx rests on: a handler's, and an event's.
			if t.Committed && !t.Lost && (t.InTx || says(t, "insert into tillproof.events")) && f.lostReply.fire() {
				return pgproxy.Cut
			}
			return pgproxy.NoFault
		},
	}
}

func (s *storm) stripeHooks(caller *replica) stripesim.Hooks {
	return stripesim.Hooks{
		Before: func(c *stripesim.Call) stripesim.Fault {
			switch {
			case c.Method != http.MethodGet:
			case s.limited.fire():
				return stripesim.RateLimited
			case s.serverError.fire():
				return stripesim.ServerError
			case s.hang.fire():
				time.Sleep(2 * shopLease)
				select {
				case <-c.Context.Done():
				case <-s.calm.Done():
				}
				return stripesim.Dropped
			}
			return stripesim.NoFault
		},
		After: func(c *stripesim.Call) stripesim.Fault {
			s.spring(caller, c)
			return s.noteReceipt(c)
		},
	}
}
