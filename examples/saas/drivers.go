package main

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tillproof/tillproof/postgres"
)

// A database lets this one example run on both drivers. Your app has one, so it
// needs none of this, and no type parameter: it uses its pgx.Tx or *sql.Tx.
type database[Tx any] struct {
	store    *postgres.Store[Tx]
	db       *sql.DB // for the pages
	exec     func(ctx context.Context, tx Tx, query string, args ...any) error
	queryRow func(ctx context.Context, tx Tx, query string, args ...any) pgx.Row
	close    func()
}

const poolSize = 24

func openPgx(ctx context.Context, url string) (database[pgx.Tx], error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return database[pgx.Tx]{}, err
	}
	cfg.MaxConns = poolSize
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return database[pgx.Tx]{}, err
	}
	return database[pgx.Tx]{
		store: postgres.New(pool),
		db:    stdlib.OpenDBFromPool(pool),
		exec: func(ctx context.Context, tx pgx.Tx, query string, args ...any) error {
			_, err := tx.Exec(ctx, query, args...)
			return err
		},
		queryRow: func(ctx context.Context, tx pgx.Tx, query string, args ...any) pgx.Row {
			return tx.QueryRow(ctx, query, args...)
		},
		close: pool.Close,
	}, nil
}

func openSQL(_ context.Context, url string) (database[*sql.Tx], error) {
	db, err := sql.Open("pgx", url)
	if err != nil {
		return database[*sql.Tx]{}, err
	}
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	return database[*sql.Tx]{
		store: postgres.NewSQL(db),
		db:    db,
		exec: func(ctx context.Context, tx *sql.Tx, query string, args ...any) error {
			_, err := tx.ExecContext(ctx, query, args...)
			return err
		},
		queryRow: func(ctx context.Context, tx *sql.Tx, query string, args ...any) pgx.Row {
			return tx.QueryRowContext(ctx, query, args...)
		},
		close: func() { db.Close() },
	}, nil
}
