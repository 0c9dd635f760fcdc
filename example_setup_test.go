package tillproof_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp"
	"github.com/tillproof/tillproof/postgres"
)

var exampleServer *pgtemp.Server

func closeExampleServer() {
	if exampleServer != nil {
		check(exampleServer.Close())
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// examplePool connects to a database with one user, and nothing else.
func examplePool() *pgxpool.Pool {
	ctx := context.Background()
	var err error
	if exampleServer == nil {
		exampleServer, err = pgtemp.Start(ctx, pgtemp.Options{})
		check(err)
	}
	pool, err := pgxpool.New(ctx, exampleServer.URL())
	check(err)
	_, err = pool.Exec(ctx, `drop schema if exists tillproof cascade; drop table if exists users;
		create table users as select 'cus_1' as customer, 0 as credits, 'none' as plan`)
	check(err)
	return pool
}

func exampleRuntime(cfg tillproof.Config) (*runtime, *pgxpool.Pool) {
	pool := examplePool()
	store := postgres.New(pool)
	check(store.Migrate(context.Background()))
	cfg.Secrets, cfg.Mode, cfg.Logger = []string{secret}, tillproof.TestMode, slog.New(slog.DiscardHandler)
	rt, err := tillproof.New(store, cfg)
	check(err)
	return rt, pool
}

func printUser(pool *pgxpool.Pool, column string) {
	var value any
	check(pool.QueryRow(context.Background(), "select "+column+" from users").Scan(&value))
	fmt.Printf("%s: %v\n", column, value)
}
