/*
Package tillproof makes each Stripe event take effect once, in your own
PostgreSQL transaction, through retries, twins, races and crashes.

For Checkout, subscriptions, refunds and entitlements, start with package
billing, which is built on this one. Use this package directly for any other
event type.

# Receiving events

Make a [Runtime] on a store, register handlers, and mount it:

	store := postgres.New(pool)
	err := store.Migrate(ctx)
	rt, err := tillproof.New(store, tillproof.Config{
		Secrets: []string{os.Getenv("STRIPE_WEBHOOK_SECRET")},
		Mode:    tillproof.LiveMode,
	})
	rt.On("payout.failed", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		return openTicket(ctx, tx, e.ObjectID)
	})
	mux.Handle("POST /stripe/webhook", rt)
	go rt.Run(ctx)

The runtime verifies the signature, stores the event, runs the handler, and
answers 2xx once its transaction has committed. A handler may be called again
after a rollback, so all that it does must go through tx.

# Effects that add up

Stripe can announce one change with two events, and a success page may do the
same work as a webhook. So name the operation, and let the name decide:

	first, err := rt.Once(ctx, tx, "fulfil:"+sessionID)

[Runtime.OnOnce] does this for a whole handler.

# State that mirrors Stripe

Events come in any order, so none can be trusted to be the latest. Treat them as
signals: [Runtime.Route] names the [Subject] that an event is about, and the
handler given to [Runtime.Handle] reads what is true now and writes it with
[Work.Commit]. One worker at a time holds a subject's lease, and the commit of a
worker that has lost it fails.

# Effects elsewhere

An e-mail cannot be rolled back. [Runtime.Enqueue] stores it in the handler's
transaction, and a [Sender] delivers it afterwards, at least once and always with
the same key.

# Failures

A handler's error is retried with backoff, and in the end parked for a person.
[Permanent] parks at once, [Later] retries without using an attempt, and
[ErrIgnored] settles the work with no effect. [Runtime.Health] and the
OpenTelemetry metrics say when something is stuck.
*/
package tillproof
