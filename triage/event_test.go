package triage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tillproof/tillproof/triage"
)

// Each mix of filters takes its own path through the SQL, so all are compared
// with a plain loop, a page at a time.
func TestEveryMixOfFilters(t *testing.T) {
	s := newShop(t)
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	types := []string{"invoice.paid", "invoice.payment_failed", "charge.refunded", "invoice_x.paid", "invoice.paid"}
	var all []triage.Event
	for i := range 90 {
		e := triage.Event{
			ID: fmt.Sprintf("evt_%02d", i), Type: types[i%5], Customer: fmt.Sprint("cus_", i%2), Object: fmt.Sprint("in_", i%7),
			Received: start.Add(time.Duration(i/4) * time.Second), // A batch shares its time.
			State:    []triage.State{triage.Settled, triage.Pending, triage.Parked}[i%3],
		}
		all = slices.Insert(all, 0, e)
		s.Exec(`insert into tillproof.events values ($1, $2, $3, $4, $5, $5, true, null)`, e.ID, e.Type, e.Object, e.Customer, e.Received)
		// Every event has signalled "busy", which has settled the signals up to ticket 1.
		s.Exec(`insert into tillproof.signals values ($1, 'customer', 'busy', $2)`, e.ID, 1+i%3)
		if e.State == triage.Parked {
			s.Exec(`insert into tillproof.work (kind, key, parked) values ('event', $1, true)`, e.ID)
		}
	}
	s.Exec(`insert into tillproof.work (kind, key, settled, signalled) values ('customer', 'busy', 1, 3)`)

	for _, id := range []string{"", "cus_1", "in_3", "evt_08"} {
		for _, eventType := range []string{"", "invoice.paid", "Invoice.*", "invoice_*", "%"} {
			for _, state := range []triage.State{"", triage.Settled, triage.Pending, triage.Parked} {
				for _, span := range [][2]time.Time{{}, {start.Add(2 * time.Second), start.Add(20 * time.Second)}} {
					f := triage.EventFilter{ID: id, Type: eventType, State: state, Since: span[0], Until: span[1], Limit: 13}
					var want, got []string
					for _, e := range all {
						if matches(f, e) {
							want = append(want, e.ID+" "+string(e.State))
						}
					}
					for more := true; more; {
						page := must(s.Desk.Events(t.Context(), f))
						for _, e := range page {
							got, f.After = append(got, e.ID+" "+string(e.State)), e.ID
						}
						more = len(page) == f.Limit
					}
					equal(t, fmt.Sprintf("%+v", f), got, want)
				}
			}
		}
	}
	equal(t, "types", len(must(s.Desk.EventTypes(t.Context()))), 4)
	if _, err := s.Desk.Events(t.Context(), triage.EventFilter{State: "failed"}); err == nil {
		t.Error("an unknown state was accepted")
	}
}

func matches(f triage.EventFilter, e triage.Event) bool {
	prefix, wild := strings.CutSuffix(strings.ToLower(f.Type), "*")
	return slices.Contains([]string{"", e.ID, e.Object, e.Customer}, f.ID) &&
		(f.Type == "" || f.Type == e.Type || wild && strings.HasPrefix(e.Type, prefix)) &&
		(f.State == "" || f.State == e.State) &&
		!e.Received.Before(f.Since) && (f.Until.IsZero() || e.Received.Before(f.Until))
}
