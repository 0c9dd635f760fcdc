package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tillproof/tillproof/internal/store"
)

// Once records keys and returns those that were new.
func (s *Store[Tx]) Once(ctx context.Context, tx Tx, keys ...string) (first []string, err error) {
	err = s.db.runIn(ctx, tx, insertKeys("true", keys, &first))
	return first, err
}

// insertKeys evaluates the condition before, which takes args, and then records
// keys. Sorting them avoids deadlocks.
func insertKeys(before string, keys []string, first *[]string, args ...any) statement {
	args = append(args, slices.Sorted(slices.Values(keys)))
	return stmt(`insert into tillproof.keys (key) select unnest($`+strconv.Itoa(len(args))+`::text[]) where `+before+`
		on conflict do nothing returning key`, args...).each(collect(first, self))
}

// Lock holds name until tx ends.
func (s *Store[Tx]) Lock(ctx context.Context, tx Tx, name string) error {
	return s.db.runIn(ctx, tx, stmt(`select pg_advisory_xact_lock(hashtextextended('tillproof:' || $1, 0))`, name))
}

// Grant moves a grant to the share that keep chooses, and returns the change.
func (s *Store[Tx]) Grant(ctx context.Context, tx Tx, g store.Grant, keep func(full int64) int64) (int64, error) {
	// The read is a statement of its own, so that it sees the row of a
	// concurrent first caller for whom the insert had to wait.
	g.Kept = 0
	if _, err := s.ImportGrants(ctx, tx, []store.Grant{g}); err != nil {
		return 0, err
	}
	err := s.db.runIn(ctx, tx, stmt(`
		select full_amount, kept from tillproof.grants where payment = $1 and name = $2 for update`,
		g.Payment, g.Name).into(&g.Full, &g.Kept))
	if err != nil {
		return 0, err
	}
	kept := keep(g.Full)
	if kept == g.Kept {
		return 0, nil
	}
	err = s.db.runIn(ctx, tx, stmt(`
		update tillproof.grants set kept = $3, updated_at = now() where payment = $1 and name = $2`,
		g.Payment, g.Name, kept))
	if err != nil {
		return 0, err
	}
	return kept - g.Kept, nil
}

// ImportGrants stores the grants that are new.
func (s *Store[Tx]) ImportGrants(ctx context.Context, tx Tx, grants []store.Grant) (added int, err error) {
	err = s.db.runIn(ctx, tx, stmt(`
		with added as (
			insert into tillproof.grants (payment, name, account, full_amount, kept)
			select * from unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[]) order by 1, 2
			on conflict do nothing returning 1
		) select count(*) from added`,
		column(grants, func(g *store.Grant) string { return g.Payment }),
		column(grants, func(g *store.Grant) string { return g.Name }),
		column(grants, func(g *store.Grant) string { return g.Account }),
		column(grants, func(g *store.Grant) int64 { return g.Full }),
		column(grants, func(g *store.Grant) int64 { return g.Kept }),
	).into(&added))
	return added, err
}

// Put replaces records.
func (s *Store[Tx]) Put(ctx context.Context, tx Tx, records ...store.Record) error {
	_, err := s.put(ctx, tx, records, `update set
		customer = excluded.customer, account = excluded.account, value = excluded.value, updated_at = now()`)
	return err
}

// PutNew stores the records that are new.
func (s *Store[Tx]) PutNew(ctx context.Context, tx Tx, records ...store.Record) (int, error) {
	return s.put(ctx, tx, records, "nothing")
}

func (s *Store[Tx]) put(ctx context.Context, tx Tx, records []store.Record, onConflict string) (n int, err error) {
	err = s.db.runIn(ctx, tx, stmt(`
		with put as (
			insert into tillproof.records (kind, key, customer, account, value)
			select kind, key, nullif(customer, ''), nullif(account, ''), coalesce(nullif(value, ''), 'null')::json
			from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[]) r (kind, key, customer, account, value)
			order by kind, key
			on conflict (kind, key) do `+onConflict+` returning 1
		) select count(*) from put`,
		column(records, func(r *store.Record) string { return r.Kind }),
		column(records, func(r *store.Record) string { return r.Key }),
		column(records, func(r *store.Record) string { return r.Customer }),
		column(records, func(r *store.Record) string { return r.Account }),
		column(records, func(r *store.Record) string { return string(r.Value) }),
	).into(&n))
	return n, err
}

// Records reads committed records.
func (s *Store[Tx]) Records(ctx context.Context, q store.RecordQuery) (records []store.Record, err error) {
	err = s.db.run(ctx, selectRecords(q, &records))
	return records, err
}

// RecordsIn reads records as tx sees them.
func (s *Store[Tx]) RecordsIn(ctx context.Context, tx Tx, q store.RecordQuery) (records []store.Record, err error) {
	err = s.db.runIn(ctx, tx, selectRecords(q, &records))
	return records, err
}

// selectRecords spells out only the conditions in use, so each gets its index.
func selectRecords(q store.RecordQuery, records *[]store.Record) statement {
	st := stmt(`select kind, key, coalesce(customer, ''), coalesce(account, ''), value::text, updated_at
		from tillproof.records where kind = $1`, q.Kind)
	add := func(used bool, clause string, arg any) {
		if used {
			st.args = append(st.args, arg)
			st.sql += fmt.Sprintf(clause, len(st.args))
		}
	}
	add(q.Keys != nil, " and key = any ($%d)", q.Keys)
	add(q.Customer != "", " and customer = $%d", q.Customer)
	add(q.Account != "", " and account = $%d", q.Account)
	add(q.After != "", " and key > $%d", q.After)
	st.sql += " order by key"
	add(q.Limit > 0, " limit $%d", q.Limit)
	return st.each(collect(records, func(r *store.Record) []any {
		return []any{&r.Kind, &r.Key, &r.Customer, &r.Account, (*[]byte)(&r.Value), &r.Updated}
	}))
}
