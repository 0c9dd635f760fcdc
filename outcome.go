package tillproof

import (
	"errors"
	"time"
)

// A handler's error chooses its outcome. Nil is done. Any error not made here
// is retried with backoff until the attempts are used up, and then parked.

var (
	// ErrIgnored, returned by a handler, rolls back its writes and settles the
	// work all the same. Wrap it to leave the reason in the work's history.
	ErrIgnored = errors.New("ignored")

	// ErrUnsettled means that work is stored but not done: it failed, is
	// parked, or is held by someone else.
	ErrUnsettled = errors.New("tillproof: the work is not settled")

	// ErrLeaseLost means that another worker took over, so nothing was written.
	ErrLeaseLost = errors.New("tillproof: the lease was lost")
)

// Permanent marks an error that no retry will cure. The work is parked at once.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// Later marks an error that is not the work's fault, such as an outage or a rate
// limit. The retry uses no attempt, backs off as usual, and waits atLeast.
func Later(err error, atLeast time.Duration) error {
	if err == nil {
		return nil
	}
	return laterError{err, atLeast}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

type laterError struct {
	error
	atLeast time.Duration
}

func (e laterError) Unwrap() error { return e.error }
