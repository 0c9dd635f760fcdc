package tillproof

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/tillproof/tillproof/internal/store"
)

// Store is the database under a [Runtime]. Package postgres provides it.
type Store[Tx any] = store.Store[Tx]

// A Runtime receives Stripe's events and runs their handlers in transactions of
// type Tx. Register all handlers before it serves or runs; registering one twice
// panics. Its other methods are safe for concurrent use.
type Runtime[Tx any] struct {
	store Store[Tx]
	cfg   Config
	tel   *telemetry

	handlers map[string]*eventHandler[Tx]    // by event type
	routes   map[string]func(Event) []Signal // by event type
	kinds    map[string]workFunc[Tx]         // by kind of subject
	jobs     map[string]job[Tx]              // by name

	load    load
	intake  batcher[*submission]
	sharing sharing
	large   chan struct{} // bounds the large payloads that workers hold
	held    sync.Map      // Subject to the *attempt at it in this process
	waiters atomic.Int64  // calls that poll for a lease held elsewhere
	worker  atomic.Pointer[worker[Tx]]
}

// New returns a runtime on s. It does not touch the database.
func New[Tx any](s Store[Tx], cfg Config) (*Runtime[Tx], error) {
	if s == nil {
		return nil, errors.New("tillproof: the store is nil")
	}
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	r := &Runtime[Tx]{
		store:    s,
		cfg:      cfg,
		handlers: map[string]*eventHandler[Tx]{},
		routes:   map[string]func(Event) []Signal{},
		kinds:    map[string]workFunc[Tx]{},
		jobs:     map[string]job[Tx]{},
		large:    make(chan struct{}, 4),
	}
	if r.tel, err = newTelemetry(cfg, r.stats); err != nil {
		return nil, fmt.Errorf("tillproof: %w", err)
	}
	r.initIntake()
	r.initSharing()
	r.Every("tillproof.prune", time.Hour, r.prune)
	return r, nil
}

// Once records key in tx, and reports whether this is its first time. The key
// names an operation, such as "fulfil:" and a session's id, and never an event,
// because Stripe may send two events for one change. Keys are kept for ever.
//
// tx may be any transaction on the store's database. If it rolls back, the key
// is unused again.
func (r *Runtime[Tx]) Once(ctx context.Context, tx Tx, key string) (bool, error) {
	if err := checkName("key", key); err != nil {
		return false, Permanent(err)
	}
	first, err := r.store.Once(ctx, tx, key)
	return len(first) == 1, err
}

// bookkeeping bounds one of the runtime's own statements.
func (r *Runtime[Tx]) bookkeeping(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(r.cfg.Wait, 5*time.Second))
}

func register[V any](table map[string]V, what, name string, v V) {
	if err := checkName(what, name); err != nil {
		panic(err)
	}
	if _, taken := table[name]; taken {
		panic(fmt.Sprintf("tillproof: the %s %q is registered twice", what, name))
	}
	table[name] = v
}

// maxName keeps any three names within one index entry.
const maxName = 800

// checkName refuses what the database could not store or index.
func checkName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("tillproof: the %s is empty", what)
	case len(name) > maxName:
		return fmt.Errorf("tillproof: the %s is longer than %d bytes", what, maxName)
	case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fmt.Errorf("tillproof: the %s is not text", what)
	}
	return nil
}

// sleep waits for d, a wake-up or the end of ctx, whose cause it returns.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
