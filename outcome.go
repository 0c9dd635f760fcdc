package tillproof

import (
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// A handler's error chooses its outcome. Nil is done. Any error not made here
// is retried with backoff until the attempts are used up, and then parked.

var (
	// ErrIgnored from a handler rolls back its writes and settles the
	// work all the same. Wrap it to leave the reason in the work's history.
	ErrIgnored = errors.New("ignored")

	// ErrUnsettled means that work is stored but not done: it failed, is
	// parked, or is held by someone else.
	ErrUnsettled = errors.New("tillproof: the work is not settled")

	// ErrLeaseLost means that another worker took over, so nothing was written.
	ErrLeaseLost = store.ErrLeaseLost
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

// judge decides what follows an attempt that returned err.
func (t Tuning) judge(c store.Claim, err error) store.Release {
	r := store.Release{Claim: c, Outcome: store.Retry, Error: errorText(err)}
	var later laterError
	switch {
	case errors.Is(err, ErrIgnored):
		r.Outcome = store.Ignored
	case errors.As(err, new(permanentError)), errors.Is(err, store.ErrTxLent):
		r.Outcome = store.Parked
	case errors.As(err, &later), c.Early:
		// A burst of redeliveries must not use up the attempts within a second.
		r.Attempts--
	case c.Attempts >= t.MaxAttempts:
		r.Outcome = store.Parked
	}
	if !c.Early {
		r.Failures++
	}
	r.Delay = max(t.backoff(r.Failures), later.atLeast)
	return r
}

func (t Tuning) backoff(failures int) time.Duration {
	delay := min(t.Backoff, t.MaxBackoff)
	for ; failures > 1 && delay < t.MaxBackoff; failures-- {
		delay += min(delay, t.MaxBackoff-delay)
	}
	return delay - rand.N(delay/4)
}

// errorText is err as the database can store it.
func errorText(err error) string {
	text := err.Error()
	text = strings.ToValidUTF8(text[:min(len(text), 2000)], "\uFFFD")
	return strings.ReplaceAll(text, "\x00", "\uFFFD")
}
