// Package gorm shows tillproof with GORM.
package gorm

import (
	"context"
	"database/sql"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

// A Wallet holds a customer's credits.
type Wallet struct {
	Customer string `gorm:"primaryKey"`
	Credits  int
}

// InTx returns a GORM session whose statements run in tx. A write through db
// itself would commit apart from the key, and could happen twice.
func InTx(ctx context.Context, db *gorm.DB, tx *sql.Tx) *gorm.DB {
	session := db.Session(&gorm.Session{Context: ctx, NewDB: true, SkipDefaultTransaction: true})
	session.Statement.ConnPool = tx
	return session
}

// Webhook adds 500 credits for each paid invoice.
func Webhook(ctx context.Context, db *gorm.DB, cfg tillproof.Config) (*tillproof.Runtime[*sql.Tx], error) {
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)

	store := postgres.NewSQL(pool)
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
			return InTx(ctx, db, tx).Clauses(clause.OnConflict{
				Columns:   []clause.Column{{Name: "customer"}},
				DoUpdates: clause.Assignments(map[string]any{"credits": gorm.Expr("wallets.credits + 500")}),
			}).Create(&Wallet{Customer: e.Customer, Credits: 500}).Error
		})
	return rt, nil
}
