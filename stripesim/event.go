package stripesim

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

var eventKind = &kind{name: "event", prefix: "evt_"}

// Event is one change at Stripe. It holds the object as it was at that moment.
type Event struct {
	ID, Type string
	ObjectID string // empty for an entitlement summary
	Customer string // empty for a guest
	Created  time.Time

	base
	object, previous object
	version          version
	cause            *cause
	subscribed       bool
	delivered        bool // under Sim.mu
}

// A cause is the API call that led to an event.
type cause struct{ requestID, idempotencyKey string }

func (*Event) kind() *kind { return eventKind }

// emit records that o changed, as one event of each type. previous is a snapshot or nil.
func (s *Sim) emit(o, previous object, types ...string) {
	now := snapshot(o)
	for _, t := range types {
		s.publish(&Event{Type: t, object: now, previous: previous, cause: s.cause, base: s.child(now.head(), eventKind, nil)})
	}
}

// update applies a change and emits its event, unless nothing changed.
func (s *Sim) update(o object, eventType string, change func()) {
	before := snapshot(o)
	change()
	s.put(o)
	if !reflect.DeepEqual(before, snapshot(o)) {
		s.emit(o, before, eventType)
	}
}

// create stores an object and emits its event.
func (s *Sim) create(o object, eventType string) {
	s.put(o)
	s.emit(o, nil, eventType)
}

func (s *Sim) publish(e *Event) {
	e.ID, e.ObjectID, e.Customer, e.Created = e.id, e.object.head().id, e.customer, time.Unix(e.created, 0)
	e.version = version(s.config.APIVersion)
	e.subscribed = slices.Contains(s.config.Events, "*") || slices.Contains(s.config.Events, e.Type)
	if s.lose != nil && s.lose(e) {
		return
	}
	s.put(e)
	if e.created >= e.timeline.last {
		e.timeline.record(e)
	} else { // A twin keeps the date of its original.
		e.timeline.events = append(e.timeline.events, e)
	}
	if e.subscribed {
		for _, endpoint := range s.endpoints {
			endpoint.enqueue(&attempt{event: e, number: 1})
		}
	}
}

// Events returns, in order of creation, the subscribed events of these customers or guest
// sessions, including those that API calls caused. With no owner it returns everyone's.
func (s *Sim) Events(owners ...string) []*Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	var events []*Event
	if len(owners) == 0 {
		for _, o := range s.indexes[indexKey{kind: eventKind}] {
			events = append(events, o.(*Event))
		}
	}
	for _, id := range owners {
		if o := s.objects[id]; o != nil {
			events = append(events, o.head().timeline.events...)
		}
	}
	slices.SortFunc(events, func(a, b *Event) int { return cmp.Compare(a.seq, b.seq) })
	return slices.DeleteFunc(slices.Compact(events), func(e *Event) bool { return !e.subscribed })
}

// Twin reports the same change again under a new event id, as Stripe sometimes does.
func (s *Sim) Twin(e *Event) *Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	twin := &Event{Type: e.Type, object: e.object, previous: e.previous, cause: e.cause, base: s.child(&e.base, eventKind, nil)}
	twin.created = e.created
	s.publish(twin)
	return twin
}

// Delivered records that an event got a 2xx, which the Events API then shows.
func (s *Sim) Delivered(e *Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.delivered = true
}

// LoseEvents makes Stripe fail to create each later event for which lose is true: the change
// happens, but is neither delivered nor listed. lose must not call the Sim. Nil ends the losses.
func (s *Sim) LoseEvents(lose func(*Event) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lose = lose
}

// Body is the event as Stripe posts it, in an API version; "" is the configured one.
func (e *Event) Body(apiVersion string) []byte {
	return encode(e.envelope(cmp.Or(version(apiVersion), e.version), true), "  ")
}

// A listed event keeps its own version, whatever the caller's.
func (e *Event) render(version) fields { return e.envelope(e.version, e.pending()) }

func (e *Event) pending() bool { return e.subscribed && !e.delivered }

func (e *Event) envelope(v version, pending bool) fields {
	o := e.object.render(v)
	data := fields{"object": o}
	if e.previous != nil {
		data["previous_attributes"] = changed(e.previous.render(v), o)
	}
	by := cmp.Or(e.cause, &cause{})
	f := fields{
		"id": e.id, "object": "event", "type": e.Type, "api_version": v, "created": e.created,
		"livemode": e.live, "data": data, "pending_webhooks": choose(pending, 1, 0),
		"request": fields{"id": orNull(by.requestID), "idempotency_key": orNull(by.idempotencyKey)},
	}
	if e.account != "" {
		f["account"] = e.account
	}
	return f
}

// changed gives the old values of what differs: nested objects key by key, arrays whole.
func changed(before, after fields) fields {
	diff := fields{}
	for key, old := range before {
		if reflect.DeepEqual(old, after[key]) {
			continue
		}
		diff[key] = old
		if was, ok := old.(fields); ok {
			if is, ok := after[key].(fields); ok {
				diff[key] = changed(was, is)
			}
		}
	}
	for key := range after {
		if _, ok := before[key]; !ok {
			diff[key] = nil
		}
	}
	return diff
}
