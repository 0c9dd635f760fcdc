package billing_test

import (
	"context"
	"net/http/httptest"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/internal/pgtemp"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

// A world is an empty database and a simulated Stripe, for one example.
type world struct {
	pool   *pgxpool.Pool
	stripe *stripesim.Sim
	api    *httptest.Server
}

var exampleServer *pgtemp.Server

func newWorld() *world {
	ctx := context.Background()
	if exampleServer == nil {
		exampleServer = must(pgtemp.Start(ctx, pgtemp.Options{}))
	}
	w := &world{pool: must(pgxpool.New(ctx, exampleServer.URL())), stripe: must(stripesim.New(stripesim.Config{Catalog: catalog}))}
	w.api = httptest.NewServer(w.stripe.Handler(stripesim.Hooks{}))
	must(w.pool.Exec(ctx, `drop schema if exists tillproof cascade; drop table if exists users;
		create table users (id text primary key, credits bigint default 0, features text[] default '{}');
		insert into users (id) values ('ann')`))
	check(postgres.New(w.pool).Migrate(ctx))
	return w
}

func (w *world) close() {
	w.api.Close()
	w.pool.Close()
}

func stopExamples() {
	if exampleServer != nil {
		check(exampleServer.Close())
	}
}

// buy has ann pay for a price at Checkout.
func (w *world) buy(price string) stripesim.Purchase {
	session := must(w.stripe.NewSession(stripesim.SessionParams{Reference: "ann", Prices: []string{price}}))
	return must(w.stripe.Pay(session, stripesim.PayOptions{}))
}

func (w *world) ann() (row string) {
	check(w.pool.QueryRow(context.Background(), `select format('%s credits, features %s', credits, features) from users`).Scan(&row))
	return row
}
