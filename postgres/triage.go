package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/tillproof/tillproof/triage"
)

// Triage returns an operator's view of the store.
func (s *Store[Tx]) Triage() *triage.Desk { return &triage.Desk{Store: desk[Tx]{s}} }

// desk is the [triage.Store]. The runtime's hot path pays for every index, so
// these queries make do with few, and fence their joins with OFFSET 0 to stay on
// them whatever the statistics say.
type desk[Tx any] struct{ s *Store[Tx] }

func (d desk[Tx]) CheckSchema(ctx context.Context) error { return d.s.CheckSchema(ctx) }

// run makes statements one transaction. The planner overrates their cost, and
// would spend longer compiling them than running them.
func (d desk[Tx]) run(ctx context.Context, statements ...statement) error {
	plainly := stmt(`select set_config('jit', 'off', true), set_config('random_page_cost', '1.1', true)`)
	return d.s.db.transact(ctx, false, plainly, func(tx Tx) (statement, error) {
		for _, st := range statements {
			if err := d.s.db.runIn(ctx, tx, st); err != nil {
				return statement{}, err
			}
		}
		return stmt(`select tillproof.be_durable()`), nil
	})
}

// distinct is a subquery for the values of an index's first column, as "value".
// It skips from each to the next.
func distinct(table, column string) string {
	return fmt.Sprintf(`(
		with recursive seen (value) as (
			select min(%[2]s) from tillproof.%[1]s
			union all
			select (select min(%[2]s) from tillproof.%[1]s where %[2]s > seen.value) from seen where seen.value is not null
		) select value from seen where value is not null)`, table, column)
}

// withKeys is a subquery for a table's rows whose key is in the array keys,
// whatever the column before it in the index.
func withKeys(table, first, keys string) string {
	return fmt.Sprintf(`(select found.* from %s firsts, lateral (
		select * from tillproof.%s where %s = firsts.value and key = any (%s) offset 0) found)`,
		distinct(table, first), table, first, keys)
}

// storable replaces what PostgreSQL's text cannot hold, so that a garbled id
// matches nothing rather than failing.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func unknown(id string) error { return fmt.Errorf("%w %q", triage.ErrUnknown, id) }
