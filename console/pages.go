package console

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

// Each page fills in a visit for the template of its name.
var pages = map[string]func(*triage.Desk, *visit) error{
	"":       overview,
	"queue":  queue,
	"events": events,
	"event":  event,
	"why":    why,
	"doctor": doctor,
}

const pageSize = 50

func overview(desk *triage.Desk, v *visit) error {
	span := spanNamed(v.Param("span"))
	status, err := desk.Status(v.Context())
	if err != nil {
		return err
	}
	samples, err := desk.History(v.Context(), span.step, span.steps)
	if err != nil {
		return err
	}
	parked, err := desk.Work(v.Context(), triage.WorkFilter{Parked: true, Limit: 5})
	v.Title, v.Data = "Overview", map[string]any{
		"Status": status, "Parked": v.List(parked), "Span": span.Name, "Spans": spans, "Charts": charts(samples),
	}
	return err
}

func queue(desk *triage.Desk, v *visit) error {
	offset, _ := strconv.ParseUint(v.Param("offset"), 10, 31)
	f := triage.WorkFilter{Parked: v.Param("state") != "pending", Offset: int(offset), Limit: pageSize + 1}
	status, err := desk.Status(v.Context())
	if err != nil {
		return err
	}
	work, err := desk.Work(v.Context(), f)
	if len(work) > pageSize {
		work, v.Next = work[:pageSize], v.with("offset", strconv.Itoa(f.Offset+pageSize))
	}
	v.Title, v.Data = "Queue", map[string]any{"Status": status, "Parked": f.Parked, "Work": v.List(work)}
	return err
}

func events(desk *triage.Desk, v *visit) (err error) {
	f := triage.EventFilter{
		ID: v.Param("for"), Type: v.Param("type"), State: triage.State(strings.ToLower(v.Param("state"))),
		After: v.Param("after"), Limit: pageSize + 1,
	}
	for name, t := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		if v.Param(name) == "" {
			continue
		}
		if *t, err = human.ParseTime(v.Param(name), time.Now()); err != nil {
			return refusal{http.StatusBadRequest, fmt.Errorf("%s: %w", name, err)}
		}
	}
	if err := f.Check(); err != nil {
		return refusal{http.StatusBadRequest, err}
	}
	types, err := desk.EventTypes(v.Context())
	if err != nil {
		return err
	}
	list, err := desk.Events(v.Context(), f)
	if len(list) > pageSize {
		list, v.Next = list[:pageSize], v.with("after", list[pageSize-1].ID)
	}
	v.Title, v.Data = "Events", map[string]any{
		"Events": list, "Types": types, "States": []triage.State{triage.Settled, triage.Pending, triage.Parked},
	}
	return err
}

func event(desk *triage.Desk, v *visit) error {
	e, err := desk.Event(v.Context(), v.Param("id"))
	v.Title, v.Data = e.ID, e
	return err
}

func why(desk *triage.Desk, v *visit) error {
	story, err := desk.Why(v.Context(), v.Param("id"))
	v.Title, v.Data = story.ID, story
	return err
}

func doctor(desk *triage.Desk, v *visit) (err error) {
	v.Title = "Doctor"
	v.Data, err = desk.Doctor(v.Context(), "")
	return err
}
