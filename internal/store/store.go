// Package store is the contract between the runtime and its database.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Store keeps the queue, the outbox and the ledger in one database, whose
// transactions have the type Tx. All times are read from the database's clock.
type Store[Tx any] interface {
	Queue[Tx]
	Outbox[Tx]
	Ledger[Tx]
	Upkeep
}

var (
	// ErrLeaseLost means that a claim's token is no longer on its subject.
	ErrLeaseLost = errors.New("tillproof: the lease was lost")

	// ErrTxLent means that a handler tried to commit or roll back by itself.
	ErrTxLent = errors.New("tillproof: a handler must not commit or roll back its transaction")

	// ErrTxEnded means that it succeeded, so that writes may have got past the fence.
	ErrTxEnded = fmt.Errorf("%w, and one did: look at what was written before a replay", ErrTxLent)
)

// Outbox keeps messages. Each is queued as the subject {MessageKind + topic, key}.
type Outbox[Tx any] interface {
	// Enqueue stores and queues m, unless its topic has had its key before.
	// origin is the key of the work that made it, if any.
	Enqueue(ctx context.Context, tx Tx, m Message, origin string) error

	// BeginSend durably notes the time of a message's first attempt, and returns
	// the message with the time since. Its body is nil if it was erased.
	BeginSend(ctx context.Context, topic, key string) (Message, time.Duration, error)
}

// A Message is a remote effect.
type Message struct {
	Topic    string
	Key      string
	Body     []byte
	Customer string
}

// Upkeep watches over the queue.
type Upkeep interface {
	// Heartbeat says that a worker is alive for ttl, or with zero that it is gone.
	Heartbeat(ctx context.Context, worker string, ttl time.Duration) error

	// Stats measures the queue. Jobs are not counted.
	Stats(ctx context.Context) (Stats, error)

	// Prune removes some of the settled history older than age, and reports
	// whether there may be more.
	Prune(ctx context.Context, age time.Duration) (more bool, err error)
}

// Stats describes the queue. An age is zero when there is nothing to measure.
type Stats struct {
	Pending       int           // not parked, messages included
	Parked        int           // waiting for a person
	OldestPending time.Duration // messages excluded
	OldestMessage time.Duration // unsent and not parked
	Overdue       time.Duration // the longest that due work has waited for a worker
	Silence       time.Duration // since a webhook last brought a new event
	Workers       int           // alive
}
