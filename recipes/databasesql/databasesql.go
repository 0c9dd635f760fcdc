// Package databasesql shows tillproof on database/sql, with pgx's driver or
// lib/pq. Code from sqlc works the same way, through queries.WithTx(tx).
package databasesql

import (
	"context"
	"database/sql"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

// Webhook adds 500 credits for each paid invoice.
func Webhook(ctx context.Context, db *sql.DB, cfg tillproof.Config) (*tillproof.Runtime[*sql.Tx], error) {
	// By default database/sql keeps two idle connections and reopens the rest.
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)

	store := postgres.NewSQL(db)
	if err := store.Migrate(ctx); err != nil {
		return nil, err
	}
	rt, err := tillproof.New(store, cfg)
	if err != nil {
		return nil, err
	}
	rt.OnOnce("invoice.paid",
		func(e tillproof.Event) string { return "credit:" + e.ObjectID },
		func(ctx context.Context, tx *sql.Tx, e tillproof.Event) error {
			_, err := tx.ExecContext(ctx, `
				insert into wallets (customer, credits) values ($1, 500)
				on conflict (customer) do update set credits = wallets.credits + 500`, e.Customer)
			return err
		})
	return rt, nil
}
