package triage

import (
	"encoding/json"
	"time"

	"github.com/tillproof/tillproof/internal/human"
)

// An Age is a duration that is a number of seconds in JSON. It is zero when there
// is nothing to measure.
type Age time.Duration

func (a Age) String() string { return human.Duration(time.Duration(a)) }

// MarshalJSON implements [json.Marshaler].
func (a Age) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(a).Seconds()) }

// Status describes the queue now.
type Status struct {
	Now           time.Time `json:"now"`     // on the database's clock
	Pending       int       `json:"pending"` // messages included
	Parked        int       `json:"parked"`
	Workers       int       `json:"workers"`
	OldestPending Age       `json:"oldest_pending_seconds"` // messages excluded
	OldestMessage Age       `json:"oldest_message_seconds"`
	Overdue       Age       `json:"overdue_seconds"` // the longest wait of due work for a worker
	Silence       Age       `json:"silence_seconds"` // since a webhook brought a new event
	Queues        []Queue   `json:"queues,omitempty"`
	Jobs          []Work    `json:"jobs,omitempty"` // such as the scheduled catch-up
}

// A Queue is the unsettled work of one kind.
type Queue struct {
	Kind    string `json:"kind"`
	Pending int    `json:"pending"`
	Parked  int    `json:"parked"`
	Oldest  Age    `json:"oldest_seconds"` // of the pending
}

// A Sample is the worst that the queue was during one step of time.
type Sample struct {
	At      time.Time `json:"at"` // the step's start
	Pending int       `json:"pending"`
	Oldest  Age       `json:"oldest_seconds"`

	// Watched says that a worker was alive to measure it. Otherwise it counts only
	// the work that is pending still.
	Watched bool `json:"watched"`
}
