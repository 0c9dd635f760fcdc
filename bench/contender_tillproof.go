package main

import (
	"context"
	"database/sql"
	"net/http"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

// runRuntime starts a runtime with default settings and its worker.
func runRuntime[Tx any](ctx context.Context, store *postgres.Store[Tx], inbox bool, register func(*tillproof.Runtime[Tx])) (http.Handler, error) {
	if err := store.Migrate(ctx); err != nil {
		return nil, err
	}
	rt, err := tillproof.New(store, tillproof.Config{Secrets: []string{benchSecret}, Mode: tillproof.TestMode, Inbox: inbox})
	if err != nil {
		return nil, err
	}
	register(rt)
	go rt.Run(ctx) //nolint:errcheck // It fails only if called twice.
	return rt, nil
}

func invoiceKey(e tillproof.Event) string { return e.ObjectID }

func creditEvent(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
	_, err := tx.Exec(ctx, addCredit, e.Customer)
	return err
}

func onPgx(inbox bool) contender {
	return func(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error) {
		return runRuntime(ctx, postgres.New(pool), inbox, func(rt *tillproof.Runtime[pgx.Tx]) {
			rt.OnOnce("invoice.paid", invoiceKey, creditEvent)
		})
	}
}

func withOnceInHandler(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error) {
	return runRuntime(ctx, postgres.New(pool), false, func(rt *tillproof.Runtime[pgx.Tx]) {
		rt.On("invoice.paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
			if first, err := rt.Once(ctx, tx, invoiceKey(e)); err != nil || !first {
				return err
			}
			return creditEvent(ctx, tx, e)
		})
	})
}

func onSQL(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error) {
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	return runRuntime(ctx, postgres.NewSQL(db), false, func(rt *tillproof.Runtime[*sql.Tx]) {
		rt.OnOnce("invoice.paid", invoiceKey, func(ctx context.Context, tx *sql.Tx, e tillproof.Event) error {
			_, err := tx.ExecContext(ctx, addCredit, e.Customer)
			return err
		})
	})
}

// throughOutbox has the sender add the credit, so that a message lost or sent
// twice shows in the balances.
func throughOutbox(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error) {
	return runRuntime(ctx, postgres.New(pool), false, func(rt *tillproof.Runtime[pgx.Tx]) {
		rt.Outbox("credit", tillproof.Sender{Send: func(ctx context.Context, m tillproof.Message) error {
			_, err := pool.Exec(ctx, addCredit, m.Customer)
			return err
		}})
		rt.On("invoice.paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
			return rt.Enqueue(ctx, tx, tillproof.Message{Topic: "credit", Key: invoiceKey(e)})
		})
	})
}
