package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tillproof/tillproof/triage"
)

const (
	eventColumns = `id, type, object, customer, created_at, received_at, delivered`
	newestFirst  = ` order by received_at desc, id desc `

	// stateOfWork sums up rows of the queue.
	stateOfWork = `case bool_or(parked) when true then 'parked' when false then 'pending' else 'settled' end`
	eventState  = `(select ` + stateOfWork + ` from tillproof.pending(e.id))`
)

// selectEvents reads the newest rows of from, which has eventColumns and is named e.
func selectEvents(events *[]triage.Event, from string, limit int, args ...any) statement {
	return stmt(fmt.Sprintf(`
		select id, type, coalesce(object, ''), coalesce(customer, ''), created_at, received_at, delivered, %s
		from (select %s from %s %s limit %d) e %[4]s`, eventState, eventColumns, from, newestFirst, limit), args...,
	).each(collect(events, func(e *triage.Event) []any {
		return []any{&e.ID, &e.Type, &e.Object, &e.Customer, &e.Created, &e.Received, &e.Delivered, &e.State}
	}))
}

// eventsAmong is a FROM item for the events whose ids a query lists.
func eventsAmong(ids string) string {
	return `(select ` + eventColumns + ` from tillproof.events where id = any (array(` + ids + `)) offset 0) e`
}

// waitingFor lists the causes of the work that meets a condition.
func waitingFor(condition string) string {
	return `(select key from tillproof.work where kind = 'event' and ` + condition + `
		union all
		select cause from tillproof.work w, lateral (
			select cause from tillproof.signals where kind = w.kind and key = w.key and ticket > w.settled offset 0
		) s where kind <> 'event' and ` + condition + `)`
}

var typePattern = strings.NewReplacer(`*`, `%`, `%`, `\%`, `_`, `\_`, `\`, `\\`)

func (d desk[Tx]) Events(ctx context.Context, f triage.EventFilter) (events []triage.Event, err error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	var args []any
	param := func(v any) string {
		args = append(args, v)
		return fmt.Sprintf("$%d", len(args))
	}
	limit := cmp.Or(f.Limit, triage.DefaultLimit)
	pattern := typePattern.Replace(storable(strings.ToLower(f.Type)))

	where := ` where true`
	if !f.Since.IsZero() {
		where += ` and received_at >= ` + param(f.Since)
	}
	if !f.Until.IsZero() {
		where += ` and received_at < ` + param(f.Until)
	}
	if f.After != "" {
		where += fmt.Sprintf(` and (received_at, id) < ((select received_at from tillproof.events where id = %s), %[1]s)`, param(storable(f.After)))
	}
	if f.State != "" && f.ID != "" {
		where += ` and ` + eventState + ` = ` + param(string(f.State))
	} else if f.State == triage.Settled {
		// An array is taken to be short, so it is hashed however long it is.
		where += ` and id not in (select unnest(array(` + waitingFor(`true`) + `)))`
	}

	// Start from whichever filter leaves the fewest events.
	from := `tillproof.events e`
	switch {
	case f.ID != "":
		from = fmt.Sprintf(`(select %s from tillproof.events where %s in (id, object, customer) offset 0) e`, eventColumns, param(storable(f.ID)))
	case f.State == triage.Parked:
		from = eventsAmong(waitingFor(`parked`))
	case f.State == triage.Pending:
		from = eventsAmong(waitingFor(`not parked`) + ` except ` + waitingFor(`parked`))
	case f.Type != "":
		// ANY keeps the type in the sort order, which then only events_type can give.
		from = fmt.Sprintf(`%s types, lateral (
				select %s from tillproof.events e %s and types.value like %s and type = any (array[types.value])
				order by type desc, received_at desc, id desc limit %d
			) e`, distinct("events", "type"), eventColumns, where, param(pattern), limit)
		where, pattern = "", ""
	}
	if pattern != "" {
		where += ` and type like ` + param(pattern)
	}
	err = d.run(ctx, selectEvents(&events, from+where, limit, args...))
	return events, err
}

func (d desk[Tx]) EventTypes(ctx context.Context) (types []string, err error) {
	err = d.run(ctx, stmt(distinct("events", "type")).each(collect(&types, self)))
	return types, err
}

func (d desk[Tx]) Event(ctx context.Context, id string) (detail triage.EventDetail, err error) {
	id = storable(strings.TrimSpace(id))
	var events []triage.Event
	err = d.run(ctx,
		selectEvents(&events, `tillproof.events e where id = $1`, 1, id),
		selectWork(&detail.Work, `tillproof.pending($1) order by kind, key`, id))
	if err != nil {
		return detail, err
	}
	if len(events) == 0 {
		return detail, fmt.Errorf("%w an event %q", triage.ErrUnknown, id)
	}
	detail.Event = events[0]
	detail.Payload, err = d.s.Payload(ctx, id)
	return detail, err
}
