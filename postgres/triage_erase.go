package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/tillproof/tillproof/triage"
)

// Erase reads every event that names no customer, because a dispute or a refund
// does not, yet can hold the buyer's name and address. Those of other customers
// it never touches.
func (d desk[Tx]) Erase(ctx context.Context, id string) (e triage.Erasure, err error) {
	id = storable(strings.TrimSpace(id))
	if !strings.HasPrefix(id, "cus_") && !strings.HasPrefix(id, "cs_") {
		return e, fmt.Errorf("erasure takes a customer (cus_…) or a guest's Checkout Session (cs_…), not %q", id)
	}
	var known bool
	err = d.run(ctx, stmt(`
		with own as (
			select id, object, payload from tillproof.events where $1 in (customer, object)
		), names (name) as (
			select $1::text collate "C"
			union select key from tillproof.records where customer = $1
			union select object from own
			union select (regexp_matches(encode(payload, 'escape'), '"((?:pi|ch|py)_\w+)"', 'g'))[1] from own
		), theirs (id) as (
			select id from own
			union
			select id from tillproof.events where customer is null and (
				object in (select name from names)
				or id in (select cause from `+withKeys("signals", "kind", "array(select name from names)")+` s)
				or position(convert_to('"' || $1 || '"', 'utf8') in payload) > 0
				or exists (select from regexp_matches(encode(payload, 'escape'), '"(?:charge|payment_intent)":\s*"(\w+)"', 'g') named
					where named[1] in (select name from names)))
		), events as (
			select id, exists (select from tillproof.work where kind = 'event' and key = e.id) as needed
			from tillproof.events e where id = any (array(select id from theirs)) and payload is not null
		), messages as (
			select topic, key, exists (select from tillproof.work where kind = 'message:' || m.topic and key = m.key) as needed
			from tillproof.messages m where body is not null and (customer = $1
				or origin = any (array(select name from names union select id from theirs)) and (customer is null or $1 like 'cs\_%'))
		), erased_events as (
			update tillproof.events set payload = null where id = any (array(select id from events where not needed))
		), erased_messages as (
			update tillproof.messages set body = null where (topic, key) in (select topic, key from messages where not needed)
		)
		select (select count(*) from events where not needed), (select count(*) from messages where not needed),
			(select count(*) from events where needed) + (select count(*) from messages where needed),
			exists (select from theirs) or exists (select from tillproof.messages where customer = $1)
				or exists (select from `+withKeys("records", "kind", "array(select name from names)")+` r)`, id,
	).into(&e.Events, &e.Messages, &e.Kept, &known))
	if err == nil && !known {
		err = unknown(id)
	}
	return e, err
}
