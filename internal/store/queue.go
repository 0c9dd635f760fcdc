package store

import (
	"context"
	"time"
)

// The kinds of subject that belong to the runtime.
const (
	EventKind   = "event"
	JobKind     = "job"
	MessageKind = "message:" // followed by the topic
)

// SmallPayload is the size up to which an event's payload comes with its claim.
const SmallPayload = 64 << 10

// Queue holds events, and the leases on subjects that have something to do.
type Queue[Tx any] interface {
	// Accept stores events and signals atomically. It returns the ids of the
	// events that were stored before, whose signals it drops, and the claims
	// that were asked for on subjects that were not queued.
	Accept(ctx context.Context, in Intake) (known []string, claims []Claim, err error)

	// Claim leases due work, the most urgent and then the oldest first. With
	// suspect set it may add one whose last worker died on a retry.
	Claim(ctx context.Context, rooms []Room, suspect bool, lease time.Duration) ([]Claim, error)

	// Seize leases those of subjects that are queued and neither held nor
	// parked, even during their backoff.
	Seize(ctx context.Context, subjects []Subject, lease time.Duration) ([]Claim, error)

	// ClaimJob leases a job that is due, or with force set any that is not held.
	// Otherwise it returns nil and the time until it is worth asking again.
	ClaimJob(ctx context.Context, name string, force bool, lease time.Duration) (*Claim, time.Duration, error)

	// Renew extends a lease, or returns ErrLeaseLost.
	Renew(ctx context.Context, c Claim, lease time.Duration) error

	// Commit runs fn in a transaction, which commits durably and only if every
	// claim that fn returns is still held. first holds the new ones of opts.Keys.
	Commit(ctx context.Context, opts TxOptions, fn func(tx Tx, first []string) (Finish, error)) error

	// Handled follows each handler in a shared transaction, which after an error must
	// not commit. A store may hold back statements until the last.
	Handled(tx Tx, last bool) error

	// Finish is a Commit with no writes of its own.
	Finish(ctx context.Context, f Finish) error

	// Release ends a lease without an effect, or returns ErrLeaseLost.
	Release(ctx context.Context, r Release) error

	// Pending lists the work that an event or other cause still waits for. None
	// means that it is durably settled; a cause that is not stored is an error.
	Pending(ctx context.Context, cause string) ([]Pending, error)

	// Payload reads a stored event. It is nil if the event was erased.
	Payload(ctx context.Context, event string) ([]byte, error)

	// Wake unparks those of subjects that are unsettled, makes them due, and
	// counts them.
	Wake(ctx context.Context, subjects ...Subject) (int, error)
}

// A Subject names something that one worker at a time brings up to date.
type Subject struct {
	Kind string
	Key  string
}

func (s Subject) String() string { return s.Kind + " " + s.Key }

// An Intake is what one statement stores.
type Intake struct {
	Events    []Event // with distinct ids
	Signals   []Signal
	Delivered bool          // the events came by webhook
	Priority  int           // of the events' own work
	Durable   bool          // the commit must reach the disk before Accept returns
	Lease     time.Duration // of the claims
	Patience  time.Duration // the longest wait for a lock
}

// An Event is a row of the event log.
type Event struct {
	ID, Type, Object, Customer string
	Created                    time.Time
	Payload                    []byte
	Handled                    bool // queue it as the subject {EventKind, ID}
	Claim                      bool // and lease that
}

// A Signal makes a subject due.
type Signal struct {
	Subject
	Priority int    // 0, the most urgent, to 2
	Cause    string // an event's id, any other name to give Pending, or empty
	Claim    bool
}

// Room says how much of a kind a worker can take.
type Room struct {
	Kind string
	Any  int
	Low  int // how many of those may be below the top priority
}

// A Claim is a lease on a subject.
type Claim struct {
	Subject
	Token    int64
	Ticket   int64 // it settles the signals up to this one
	Priority int
	Attempts int // this one included
	Failures int
	Early    bool   // taken during its backoff
	Suspect  bool   // its last worker died on a retry
	Payload  []byte // of an event up to SmallPayload
}

// TxOptions shape a handler's transaction.
type TxOptions struct {
	Stall   time.Duration // the longest it may be idle or wait for a lock
	Timeout time.Duration // the longest one statement may run
	Keys    []string      // to record at its start, as Once does
	Shared  bool          // several handlers use it in turn, each followed by Handled
}

// Finish is what a transaction does last.
type Finish struct {
	Claims  []Claim  // of one kind
	Settle  bool     // end the leases and settle their signals
	Signals []Signal // which inherit the causes of the claims
}

// An Outcome is how an attempt ended.
type Outcome string

// The four outcomes.
const (
	Done    Outcome = "done"
	Ignored Outcome = "ignored"
	Retry   Outcome = "retry"
	Parked  Outcome = "parked"
)

// A Release ends a claim, whose Attempts and Failures it stores. Ignored settles
// the subject. Done is for jobs, which stay queued for their next run.
type Release struct {
	Claim
	Outcome Outcome
	Error   string
	Delay   time.Duration
}

// Pending is unsettled work.
type Pending struct {
	Subject
	Held       bool
	BackingOff bool
	Parked     bool
}
