package specimens

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

const poolSize = 32

// querier is a pool or a transaction of either driver.
type querier interface {
	exec(ctx context.Context, query string, args ...any) error
	row(ctx context.Context, query string, args ...any) pgx.Row
}

type database struct {
	querier
	transact func(context.Context, func(querier) error) error
	close    func()
}

// one reads a single value, and reports whether there was a row.
func one[T any](ctx context.Context, q querier, query string, args ...any) (T, bool, error) {
	var v T
	found, err := scan(q.row(ctx, query, args...), &v)
	return v, found, err
}

func scan(row pgx.Row, into ...any) (bool, error) {
	err := row.Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// jsonArray is how a list reaches SQL under every driver.
func jsonArray[T string | subscriptionRow](items []T) string {
	text, _ := json.Marshal(append([]T{}, items...)) // Neither type can fail.
	return string(text)
}

func openPgx(url string, mode pgx.QueryExecMode) (database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return database{}, err
	}
	config.MaxConns = poolSize
	config.ConnConfig.DefaultQueryExecMode = mode
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return database{}, err
	}
	transact := func(ctx context.Context, do func(querier) error) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return do(pgxQuerier{tx}) })
	}
	return database{pgxQuerier{pool}, transact, pool.Close}, nil
}

type pgxQuerier struct {
	q interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		QueryRow(context.Context, string, ...any) pgx.Row
	}
}

func (p pgxQuerier) exec(ctx context.Context, query string, args ...any) error {
	_, err := p.q.Exec(ctx, query, args...)
	return err
}

func (p pgxQuerier) row(ctx context.Context, query string, args ...any) pgx.Row {
	return p.q.QueryRow(ctx, query, args...)
}

// openSQL uses database/sql, with unnamed statements as most other languages' drivers do.
func openSQL(url string) (database, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return database{}, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	db.SetConnMaxIdleTime(time.Minute)
	transact := func(ctx context.Context, do func(querier) error) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := do(sqlQuerier{tx}); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	}
	return database{sqlQuerier{db}, transact, func() { db.Close() }}, nil
}

type sqlQuerier struct {
	q interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
}

func (s sqlQuerier) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.q.ExecContext(ctx, query, args...)
	return err
}

func (s sqlQuerier) row(ctx context.Context, query string, args ...any) pgx.Row {
	return s.q.QueryRowContext(ctx, query, args...)
}
