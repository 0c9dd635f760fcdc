package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tillproof/tillproof/internal/store"
)

// NewSQL returns a store on a database/sql pool, which the application may
// share. Size the pool first: one with no limit is taken to have 16 connections.
// Raise SetMaxIdleConns too, or most transactions will open a new one.
func NewSQL(db *sql.DB) *Store[*sql.Tx] {
	return newStore[*sql.Tx](sqlDatabase{db}, cmp.Or(db.Stats().MaxOpenConnections, 16))
}

var _ database[*sql.Tx] = sqlDatabase{}

type sqlDatabase struct{ db *sql.DB }

type sqlQuerier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (d sqlDatabase) run(ctx context.Context, st statement) error { return runSQL(ctx, d.db, st) }

func (sqlDatabase) runIn(ctx context.Context, tx *sql.Tx, st statement) error {
	return runSQL(ctx, tx, st)
}

func runSQL(ctx context.Context, q sqlQuerier, st statement) error {
	args, err := spellArrays(st.args)
	if err != nil {
		return err
	}
	if st.row == nil {
		_, err := q.ExecContext(ctx, st.sql, args...)
		return explain(err)
	}
	rows, err := q.QueryContext(ctx, st.sql, args...)
	if err != nil {
		return explain(err)
	}
	defer rows.Close()
	return explain(st.readRows(rows))
}

func (sqlDatabase) handled(*sql.Tx, bool) error { return nil }

func (d sqlDatabase) transact(ctx context.Context, _ bool, first statement, fn func(*sql.Tx) (statement, error)) error {
	tx, err := d.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it has nothing to do.
	if err := runSQL(ctx, tx, first); err != nil {
		return err
	}
	last, err := fn(tx)
	if err == nil {
		err = runSQL(ctx, tx, last)
	} else if errors.Is(tx.Rollback(), sql.ErrTxDone) {
		err = errors.Join(err, sql.ErrTxDone)
	}
	if errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil {
		return store.ErrTxEnded
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// spellArrays turns slices into array literals, which every driver can send.
func spellArrays(args []any) ([]any, error) {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	spelled := make([]any, len(args))
	for i, arg := range args {
		spelled[i] = arg
		switch arg.(type) {
		case []string, []int64, []int32, []bool:
			t, _ := types.TypeForValue(arg)
			literal, err := types.Encode(t.OID, pgtype.TextFormatCode, arg, nil)
			if err != nil {
				return nil, err
			}
			spelled[i] = sql.NullString{String: string(literal), Valid: literal != nil}
		}
	}
	return spelled, nil
}
