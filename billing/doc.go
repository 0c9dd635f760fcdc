// Package billing turns Stripe's events into two calls on your own tables: one
// for each payment, and one for what an account has now.
//
// # Setting up
//
//	b, err := billing.New(postgres.New(pool), billing.Config[pgx.Tx]{
//		APIKey:   apiKey,
//		Secrets:  []string{webhookSecret},
//		Since:    time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC),
//		Account:  findUser,
//		Payment:  applyPayment,
//		Customer: applyCustomer,
//	})
//
//	mux.Handle("POST /stripe/webhook", b)
//	go b.Run(ctx)
//
// Have Stripe send the endpoint [EventTypes], in any API version. An event only
// says which customer or payment to look at: billing leases that subject, reads
// it from Stripe, and runs your callback in a transaction that commits only if the
// lease is still held. So events may come twice, late or in any order.
//
// # Whose is it?
//
// [Config.Account] gets a [Buyer] and returns your account's id. Set
// client_reference_id when you create a Checkout Session, and it arrives as
// Buyer.Reference, even if the invoice's event outruns the session's. Return
// [NotOurs] for another product's sale, or [NotYet] to be asked again.
//
// # Things that add up
//
// [Config.Payment] runs when a one-time purchase or a subscription's invoice is
// paid, and again if a refund or dispute changes what you keep. Tell
// [Payment.Grant] what the whole payment is worth, and add what it returns:
//
//	delta, err := p.Grant(ctx, "credits", creditsFor(p.Lines))
//
// # Things that are so or not
//
// [Config.Customer] gets every subscription and entitlement of an account.
// Replace what you had stored; [Customer.Active] says what gives access.
//
// # The success page
//
// [Billing.Fulfill] applies a session without waiting for its event, and says
// what to tell the buyer.
//
// # Other services
//
// A callback may run again after a rollback, so it must not call out. Enqueue a
// message for a [PostHTTP] sender, or call [Billing.PostStripe]. Either is sent
// after the commit, at least once, under one Idempotency-Key.
//
// # Adopting and repairing
//
// [Operator.Import] records what an earlier handler granted. [Operator.CatchUp],
// which [Billing.Run] also schedules, fetches events that never arrived.
// [Operator.Audit] compares Stripe's objects with what was last applied.
package billing
