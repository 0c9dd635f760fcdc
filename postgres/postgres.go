// Package postgres keeps tillproof's queue, outbox and ledger in the schema
// "tillproof" of your own PostgreSQL, version 14 or newer.
//
// It holds no session state, so it works behind PgBouncer in transaction mode.
// It prepares statements only if your pool does: for a pooler that cannot keep
// them, add default_query_exec_mode=exec to the connection string.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// ErrNotMigrated means that the database lacks some of [Migrations].
var ErrNotMigrated = errors.New("the tillproof schema is missing or out of date: call Migrate or run `tillproof migrate`")

// A Store is a tillproof.Store whose handlers get transactions of type Tx. Apart
// from Migrate, CheckSchema and Triage, its methods are there for the runtime to call.
type Store[Tx any] struct {
	db      database[Tx]
	txSlots chan struct{}
}

func newStore[Tx any](db database[Tx], connections int) *Store[Tx] {
	// Slow handlers must leave connections for storing events and renewing leases.
	spare := max(1, connections/8)
	return &Store[Tx]{db: db, txSlots: make(chan struct{}, max(1, connections-spare))}
}

// A database runs statements through one driver.
type database[Tx any] interface {
	run(ctx context.Context, st statement) error
	runIn(ctx context.Context, tx Tx, st statement) error
	// transact runs first, fn, and the statement that fn returns, in one
	// transaction at the isolation level read committed.
	transact(ctx context.Context, shared bool, first statement, fn func(Tx) (statement, error)) error
	handled(tx Tx, last bool) error
}

type statement struct {
	sql  string
	args []any
	row  func(scanner) error // called for each row, unless nil
}

type scanner interface{ Scan(dest ...any) error }

func stmt(sql string, args ...any) statement { return statement{sql: sql, args: args} }

func (st statement) each(row func(scanner) error) statement {
	st.row = row
	return st
}

func (st statement) into(dest ...any) statement {
	return st.each(func(row scanner) error { return row.Scan(dest...) })
}

// collect appends each row to list, scanning into the fields that dest picks.
func collect[T any](list *[]T, dest func(*T) []any) func(scanner) error {
	return func(row scanner) error {
		var v T
		if err := row.Scan(dest(&v)...); err != nil {
			return err
		}
		*list = append(*list, v)
		return nil
	}
}

func self[T any](v *T) []any { return []any{v} }

// column makes the array parameter for one field of rows.
func column[T, F any](rows []T, field func(*T) F) []F {
	values := make([]F, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return values
}

// readRows is the loop that both drivers' rows share.
func (st statement) readRows(rows interface {
	scanner
	Next() bool
	Err() error
},
) error {
	for rows.Next() {
		if err := st.row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// millis spells d as an interval or a setting. Zero would turn a timeout off.
func millis(d time.Duration) string {
	return strconv.FormatInt(max(1, d.Milliseconds()), 10) + "ms"
}

// seconds scans a number of seconds into a duration, and NULL as zero.
type seconds struct{ d *time.Duration }

func (s seconds) Scan(src any) error {
	f, ok := src.(float64)
	if !ok && src != nil {
		return fmt.Errorf("cannot read %T as seconds", src)
	}
	*s.d = time.Duration(f * float64(time.Second))
	return nil
}

// explain names the errors of our own statements that callers act on.
func explain(err error) error {
	var server interface{ SQLState() string }
	if err == nil || !errors.As(err, &server) {
		return err
	}
	switch server.SQLState() {
	case "TP001":
		return store.ErrLeaseLost
	case "3F000", "42P01", "42883": // no such schema, table or function
		return fmt.Errorf("%w: %w", ErrNotMigrated, err)
	case "42P05", "26000": // a prepared statement exists, or does not
		return fmt.Errorf("%w (behind PgBouncer, add default_query_exec_mode=exec to the connection string)", err)
	}
	return err
}
