package triage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// An Event is a stored event of Stripe's.
type Event struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Object    string    `json:"object,omitzero"`
	Customer  string    `json:"customer,omitzero"`
	Created   time.Time `json:"created"`
	Received  time.Time `json:"received"`
	Delivered bool      `json:"delivered"` // by webhook, rather than found by a catch-up
	State     State     `json:"state"`
}

// An EventDetail is an event with its payload and the work that it waits for.
type EventDetail struct {
	Event
	Work    []Work          `json:"work,omitempty"`
	Payload json.RawMessage `json:"payload"` // nil once erased
}

// Indented returns the payload laid out for reading.
func (e EventDetail) Indented() string {
	var out bytes.Buffer
	if json.Indent(&out, e.Payload, "", "  ") != nil {
		return string(e.Payload)
	}
	return out.String()
}

// An EventFilter selects events. Zero fields do not narrow it.
type EventFilter struct {
	ID           string    // of the event, its object or its customer
	Type         string    // in which * stands for any text, as in invoice.*
	State        State     // Settled, Pending or Parked
	Since, Until time.Time // when it was received
	After        string    // the last event of the page before
	Limit        int       // default [DefaultLimit]
}

// Check says what is wrong with f.
func (f EventFilter) Check() error {
	switch {
	case f.State != "" && f.State != Settled && f.State != Pending && f.State != Parked:
		return fmt.Errorf("an event's state is settled, pending or parked, not %q", f.State)
	case f.Limit < 0:
		return fmt.Errorf("the limit is %d, but cannot be negative", f.Limit)
	}
	return nil
}
