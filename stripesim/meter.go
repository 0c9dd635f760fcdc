package stripesim

import "cmp"

// createMeterEvent acknowledges usage and bills none of it, since no price is metered.
func createMeterEvent(r *request) any {
	r.require("event_name", "payload")
	given, payload := r.hash("payload"), fields{}
	for _, key := range given.keys() {
		payload[key] = given.str(key)
	}
	return fields{
		"object": "billing.meter_event", "created": r.now(), "event_name": r.str("event_name"), "identifier": cmp.Or(r.str("identifier"), r.newID("")),
		"livemode": r.live, "payload": payload, "timestamp": r.timestamp("timestamp", r.now()),
	}
}
