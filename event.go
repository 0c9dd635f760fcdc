package tillproof

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"
)

// An Event is the envelope of a snapshot or thin event of any API version.
type Event struct {
	ID         string
	Type       string
	Created    time.Time // orders nothing: ties are common
	Live       bool
	Account    string // the connected account, if any
	Context    string // to send back as Stripe-Context, if any
	APIVersion string // empty in a thin event
	Thin       bool

	ObjectID   string // data.object.id, or a thin event's related_object.id
	ObjectType string // data.object.object, or related_object.type
	Customer   string // the object's customer, or its id if it is a customer

	Object  json.RawMessage // data.object; nil in a thin event
	Payload json.RawMessage // the whole body
}

// parseEvent reads the envelope and no more, so an object's shape cannot fail it.
func parseEvent(payload []byte) (Event, error) {
	if !validJSON(payload) {
		return Event{}, errors.New("tillproof: the body is not JSON, or is nested too deeply")
	}
	e := Event{Payload: payload}
	var kind string
	var live, object, related gjson.Result
	// No copy: nothing writes to payload meanwhile, and every string kept is cloned.
	gjson.Parse(unsafe.String(unsafe.SliceData(payload), len(payload))).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "id":
			e.ID = text(value)
		case "object":
			kind = value.Str
		case "type":
			e.Type = text(value)
		case "created":
			e.Created = timeOf(value)
		case "livemode":
			live = value
		case "account":
			e.Account = text(value)
		case "context":
			e.Context = text(value)
		case "api_version":
			e.APIVersion = text(value)
		case "data":
			object = value.Get("object")
		case "related_object":
			related = value
		}
		return true
	})
	e.Live, e.Thin = live.Bool(), kind == "v2.core.event"

	switch {
	case kind != "event" && !e.Thin:
		return Event{}, errors.New(`tillproof: the body is not an event: "object" must be "event" or "v2.core.event"`)
	case !live.IsBool():
		return Event{}, errors.New("tillproof: the event's livemode is not true or false")
	case e.Thin:
		e.ObjectID, e.ObjectType = text(related.Get("id")), text(related.Get("type"))
	case object.IsObject():
		e.readObject(object)
	}
	if e.ObjectType == "customer" {
		e.Customer = e.ObjectID
	}
	err := cmp.Or(
		checkName("event's id", e.ID),
		checkName("event's type", e.Type),
		checkName("event's object id", cmp.Or(e.ObjectID, "none")),
		checkName("event's customer", cmp.Or(e.Customer, "none")),
	)
	if err != nil {
		return Event{}, err
	}
	return e, nil
}

// validJSON also bounds the nesting. gjson is three times as fast as encoding/json but has no
// such bound, so it gets only the bodies that have too few brackets to pass it.
func validJSON(body []byte) bool {
	const maxDepth = 10_000
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= maxDepth {
		return gjson.ValidBytes(body)
	}
	return json.Valid(body)
}

func (e *Event) readObject(object gjson.Result) {
	e.Object = slices.Clip(e.Payload[object.Index:][:len(object.Raw)])
	object.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "id":
			e.ObjectID = text(value)
		case "object":
			e.ObjectType = text(value)
		case "customer":
			if value.IsObject() {
				value = value.Get("id")
			}
			e.Customer = text(value)
		}
		return true
	})
}

// text copies a string, so that it does not keep the whole body alive.
func text(value gjson.Result) string { return strings.Clone(value.Str) }

// timeOf reads Unix seconds or, in a thin event, RFC 3339. Nothing depends on an
// event's time, so one that cannot be read is left zero.
func timeOf(value gjson.Result) time.Time {
	const year10000 = 253402300800
	if value.Type == gjson.Number && value.Num >= 0 && value.Num < year10000 {
		return time.Unix(int64(value.Num), 0)
	}
	return value.Time()
}
