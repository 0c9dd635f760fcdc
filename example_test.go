package tillproof_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

// One invoice adds its credits once, however many events announce it.
func Example() {
	ctx := context.Background()
	pool := examplePool()
	defer pool.Close()

	store := postgres.New(pool)
	check(store.Migrate(ctx))
	rt, err := tillproof.New(store, tillproof.Config{Secrets: []string{secret}, Mode: tillproof.TestMode})
	check(err)
	rt.OnOnce("invoice.paid",
		func(e tillproof.Event) string { return "credit:" + e.ObjectID },
		func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
			_, err := tx.Exec(ctx, `update users set credits = credits + 500 where customer = $1`, e.Customer)
			return err
		})

	// rt is an http.Handler. Stripe sends an event, the same again, and its twin.
	for _, id := range []string{"evt_1", "evt_1", "evt_2"} {
		fmt.Println(post(rt, event(id, "invoice.paid", "in_1", "cus_1")).Code)
	}
	printUser(pool, "credits")
	// Output:
	// 200
	// 200
	// 200
	// credits: 500
}

// A success page and a webhook share a key, so whichever is first fulfils.
func ExampleRuntime_Once() {
	rt, pool := exampleRuntime(tillproof.Config{})
	defer pool.Close()

	fulfil := func(ctx context.Context, tx pgx.Tx, session string) error {
		if first, err := rt.Once(ctx, tx, "fulfil:"+session); err != nil || !first {
			return err
		}
		_, err := tx.Exec(ctx, `update users set credits = credits + 500`)
		return err
	}
	rt.On("checkout.session.completed", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		return fulfil(ctx, tx, e.ObjectID)
	})

	ctx := context.Background()
	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return fulfil(ctx, tx, "cs_1") }))
	post(rt, event("evt_1", "checkout.session.completed", "cs_1", "cus_1"))
	printUser(pool, "credits")
	// Output: credits: 500
}

// To mirror state, treat events as signals and read the truth under a lease.
func ExampleRuntime_Route() {
	rt, pool := exampleRuntime(tillproof.Config{})
	defer pool.Close()
	planAtStripe := func(context.Context, string) (string, error) { return "pro", nil }

	rt.Route("customer.subscription.updated", func(e tillproof.Event) []tillproof.Signal {
		return []tillproof.Signal{{Subject: tillproof.Subject{Kind: "customer", Key: e.Customer}}}
	})
	rt.Handle("customer", func(ctx context.Context, w *tillproof.Work[pgx.Tx]) error {
		plan, err := planAtStripe(ctx, w.Key) // No connection is held here.
		if err != nil {
			return tillproof.Later(err, 0)
		}
		return w.Commit(ctx, func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `update users set plan = $1 where customer = $2`, plan, w.Key)
			return err
		})
	})

	post(rt, event("evt_1", "customer.subscription.updated", "sub_1", "cus_1"))
	printUser(pool, "plan")
	// Output: plan: pro
}

func ExampleRuntime_Enqueue() {
	rt, pool := exampleRuntime(tillproof.Config{})
	defer pool.Close()

	rt.Outbox("receipt", tillproof.Sender{Send: func(_ context.Context, m tillproof.Message) error {
		fmt.Printf("Idempotency-Key: %s\n%s\n", m.Key, m.Body)
		return nil
	}})
	rt.On("invoice.paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		return rt.Enqueue(ctx, tx, tillproof.Message{Topic: "receipt", Key: "receipt:" + e.ObjectID, Body: []byte("Thank you")})
	})

	post(rt, event("evt_1", "invoice.paid", "in_1", "cus_1"))
	post(rt, event("evt_2", "invoice.paid", "in_1", "cus_1"))
	check(rt.Drain(context.Background())) // A server calls Run instead.
	// Output:
	// Idempotency-Key: receipt:in_1
	// Thank you
}

// In inbox mode the answer comes first, and a worker does the rest.
func ExampleRuntime_Run() {
	rt, pool := exampleRuntime(tillproof.Config{Inbox: true})
	defer pool.Close()
	ctx, stop := context.WithCancel(context.Background())

	rt.On("invoice.paid", func(ctx context.Context, tx pgx.Tx, _ tillproof.Event) error {
		stop() // Run still finishes what it has begun.
		_, err := tx.Exec(ctx, `update users set credits = 500`)
		return err
	})

	fmt.Println(post(rt, event("evt_1", "invoice.paid", "in_1", "cus_1")).Code)
	printUser(pool, "credits")
	check(rt.Run(ctx))
	printUser(pool, "credits")
	// Output:
	// 200
	// credits: 0
	// credits: 500
}

func ExampleRuntime_Every() {
	rt, pool := exampleRuntime(tillproof.Config{})
	defer pool.Close()
	ctx, stop := context.WithCancel(context.Background())

	rt.Every("daily allowance", 24*time.Hour, func(ctx context.Context, w *tillproof.Work[pgx.Tx]) error {
		defer stop()
		return w.Commit(ctx, func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `update users set credits = greatest(credits, 10)`)
			return err
		})
	})

	check(rt.Run(ctx))
	printUser(pool, "credits")
	// Output: credits: 10
}

// Parked work waits for a person, who mends the cause and wakes it.
func ExamplePermanent() {
	rt, pool := exampleRuntime(tillproof.Config{})
	defer pool.Close()

	prices := map[string]int{}
	rt.On("invoice.paid", func(context.Context, pgx.Tx, tillproof.Event) error {
		if prices["price_new"] == 0 {
			return tillproof.Permanent(errors.New("unknown price"))
		}
		return nil
	})

	body := event("evt_1", "invoice.paid", "in_1", "cus_1")
	fmt.Println(post(rt, body).Code)
	prices["price_new"] = 500
	check(rt.Wake(context.Background(), tillproof.Subject{Kind: "event", Key: "evt_1"}))
	fmt.Println(post(rt, body).Code)
	// Output:
	// 503
	// 200
}
