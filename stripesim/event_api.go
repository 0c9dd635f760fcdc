package stripesim

import (
	"regexp"
	"slices"
	"strings"
)

const eventRetention = 30 * day

func (r *request) expired(e *Event) bool { return e.created < r.now()-eventRetention }

func getEvent(r *request) any {
	e := target[*Event](r)
	if r.ok() && r.expired(e) {
		r.fail(noSuch(eventKind, e.id, "id"))
	}
	return e
}

func listEvents(r *request) any {
	types := r.strings("types")
	switch {
	case len(types) > 20:
		r.fail(invalid("types", "At most 20 event types may be given."))
	case len(types) > 0 && r.has("type"):
		r.fail(invalid("types", "Give either type or types, not both."))
	}
	pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(r.str("type")), `\*`, ".*") + "$")
	if err != nil {
		r.fail(invalid("type", "Invalid event type."))
	}
	byPattern, byDelivery, success := r.has("type"), r.has("delivery_success"), r.flag("delivery_success", false)
	oldest := r.now() - eventRetention
	return list(r, nil, func(e *Event) bool {
		return e.created >= oldest &&
			(len(types) == 0 || slices.Contains(types, e.Type)) &&
			(!byDelivery || success != e.pending()) &&
			(!byPattern || pattern.MatchString(e.Type))
	})
}
