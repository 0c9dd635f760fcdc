package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tillproof/tillproof/triage"
)

// Story follows ids to their events, those to the subjects that they signalled,
// and those to their other events, so that a refund's id leads to the purchase.
func (d desk[Tx]) Story(ctx context.Context, ids ...string) (story triage.Story, err error) {
	if len(ids) == 0 {
		return story, nil
	}
	keys := column(ids, func(id *string) string { return storable(*id) })
	newest := func(by string) string { return fmt.Sprintf(" order by %s desc limit %d", by, triage.StoryLimit) }
	addKeys := func(sql string, args ...any) error {
		err := d.run(ctx, stmt(sql, args...).each(collect(&keys, self)))
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
		return err
	}
	findEvents := func(keys []string) (ids []string, err error) {
		story.Events = nil
		err = d.run(ctx, selectEvents(&story.Events, eventsAmong(`
			select id from tillproof.events where id = any ($1) or object = any ($1) or customer = any ($1)
			union select cause from `+withKeys("signals", "kind", "$1")+` s`), triage.StoryLimit, keys))
		return column(story.Events, func(e *triage.Event) string { return e.ID }), err
	}

	// An account or a customer stands for all that is recorded under it.
	if err := addKeys(`select key from (
		select key, updated_at from tillproof.records where customer = any ($1) or account = any ($1) offset 0) r`+newest("updated_at"), keys); err != nil {
		return story, err
	}
	asked := slices.Clone(keys)
	events, err := findEvents(asked)
	if err != nil {
		return story, err
	}
	if err := addKeys(`select key from tillproof.signals where cause = any ($1)`, events); err != nil {
		return story, err
	}
	// The other events of a customer are no part of one payment's story.
	followed := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return strings.HasPrefix(key, "cus_") })
	if events, err = findEvents(append(followed, asked...)); err != nil {
		return story, err
	}
	if err := addKeys(`select unnest($1::text[]) union select key from tillproof.signals where cause = any ($1)`, events); err != nil {
		return story, err
	}

	err = d.run(ctx, stmt(`
		select topic, key, created_at,
			(select `+stateOfWork+` from tillproof.work where kind = 'message:' || m.topic and key = m.key)
		from (
			select topic, key, created_at from tillproof.messages where customer = any ($1) or origin = any ($2)
			union select topic, key, created_at from `+withKeys("messages", "topic", "$1")+` named `+newest("created_at")+`
		) m`+newest("created_at"), asked, keys,
	).each(collect(&story.Messages, func(m *triage.Message) []any { return []any{&m.Topic, &m.Key, &m.Created, &m.State} })))
	if err != nil {
		return story, err
	}
	for _, m := range story.Messages {
		keys = append(keys, m.Key)
	}

	err = d.run(ctx,
		selectWork(&story.Work, fmt.Sprintf(`%s w order by parked desc, since, kind, key limit %d`, withKeys("work", "kind", "$1"), triage.StoryLimit), keys),
		stmt(`
			select kind, key, case outcome when 'retry' then 'retrying' else outcome end, error, count(*), min(at), max(at)
			from `+withKeys("attempts", "kind", "$1")+` a group by kind, key, outcome, error`+newest("max(at)"), keys,
		).each(collect(&story.Attempts, func(a *triage.Attempt) []any {
			return []any{&a.Kind, &a.Key, &a.Outcome, &a.Error, &a.Count, &a.First, &a.Last}
		})),
		stmt(`
			select payment, name, account, full_amount, kept, created_at, updated_at
			from tillproof.grants where payment = any ($1)`+newest("created_at"), keys,
		).each(collect(&story.Grants, func(g *triage.Grant) []any {
			return []any{&g.Payment, &g.Name, &g.Account, &g.Full, &g.Kept, &g.Created, &g.Updated}
		})),
		stmt(`
			select kind, key, coalesce(customer, ''), coalesce(account, ''), value::text, updated_at
			from `+withKeys("records", "kind", "$1")+` r`+newest("updated_at"), keys,
		).each(collect(&story.Records, func(r *triage.Record) []any {
			return []any{&r.Kind, &r.Key, &r.Customer, &r.Account, (*[]byte)(&r.Value), &r.Updated}
		})))
	return story, err
}
