package specimens

import (
	"context"
	"errors"
	"slices"
)

// Flaws in what a one-time payment is worth.
var paymentFlaws = []Specimen{
	{
		Name: "setup-session-grants", Check: "one-time-payment",
		About: "Takes any session that is neither unpaid nor a subscription for a pack, also one that only saves a card.",
		flaw: func(a *app) {
			a.paid = func(s session) bool {
				return s.Mode != "subscription" && s.Status == "complete" && s.PaymentStatus != "unpaid"
			}
			a.kept = func(ctx context.Context, _ int64, s session) (int64, error) {
				return a.keptOfPack(ctx, creditPack.Credits, s)
			}
		},
	},

	{
		Name: "grants-when-completed", Check: "delayed-payment",
		About: "Takes a completed session for a paid one.",
		flaw: func(a *app) {
			a.paid = func(s session) bool { return s.Mode == "payment" && s.Status == "complete" }
		},
	},
	{
		Name: "grants-while-processing", Check: "delayed-payment",
		About: "Grants while the payment is processing, and takes it back if it fails.",
		flaw: func(a *app) {
			a.paid = func(s session) bool { return s.Mode == "payment" && s.Status == "complete" }
			a.kept = func(ctx context.Context, credits int64, s session) (int64, error) {
				if s.PaymentStatus == "unpaid" && s.PaymentIntent.Status != "processing" {
					return 0, nil
				}
				return a.keptOfPack(ctx, credits, s)
			}
			a.route = func(ctx context.Context, e event) ([]job, error) {
				if e.Type == "checkout.session.async_payment_failed" {
					e.Type = sessionPaidLater
				}
				return a.subjects(ctx, e)
			}
		},
	},
	{
		Name: "pending-is-final", Check: "delayed-payment",
		About: "Decides once, when the session completes, so a payment that succeeds later grants nothing.",
		flaw:  ignoreEvents(sessionPaidLater),
	},
	{
		Name: "free-order-throws", Check: "delayed-payment",
		About: "Needs a PaymentIntent, which a free order lacks.",
		flaw: func(a *app) {
			a.kept = func(ctx context.Context, credits int64, s session) (int64, error) {
				if s.PaymentIntent == nil {
					return 0, errors.New("the session has no PaymentIntent")
				}
				return a.keptOfPack(ctx, credits, s)
			}
		},
	},

	{
		Name: "ignores-refunds", Check: "refunds", Also: []string{"disputes"},
		About: "Leaves a refunded buyer the credits.",
		flaw: func(a *app) {
			a.refund = func(_ context.Context, credits int64, _ charge) (int64, error) { return credits, nil }
		},
	},
	{
		Name: "refund-total-as-increment", Check: "refunds",
		About: "Takes back the running total at each refund, so two partial refunds take too much.",
		flaw: func(a *app) {
			type refund struct {
				object
				Amount int64 `json:"amount"`
			}
			a.refund = func(ctx context.Context, credits int64, c charge) (int64, error) {
				if c.AmountRefunded == 0 {
					return credits, nil
				}
				refunds, err := list[refund](ctx, a.stripe, "/v1/refunds", "charge", c.ID)
				var total, taken int64
				for _, r := range slices.Backward(refunds) {
					total += r.Amount
					taken += total
				}
				c.AmountRefunded = taken
				return a.afterRefunds(credits, c), err
			}
		},
	},
	{
		Name: "early-refund-lost", Check: "refunds", Also: []string{"disputes"},
		About: "Drops a refund of a purchase that it has not seen, and then grants that purchase in full.",
		flaw: func(a *app) {
			onWrite(a, func(ctx context.Context, tx querier, p pack, write func(pack) error) error {
				_, seen, err := a.granted(ctx, tx, p.payment)
				if err != nil || !seen && p.cause.Type == chargeRefunded {
					return err
				}
				if !seen && p.cause.Type == sessionCompleted {
					p.credits = creditPack.Credits
				}
				return write(p)
			})
		},
	},
	{
		Name: "partial-refund-takes-all", Check: "refunds", shop: shop{fullRefundsOnly: true}, Also: []string{"disputes"},
		About: "Takes charge.refunded to mean refunded in full.",
		flaw: func(a *app) {
			a.refund = func(_ context.Context, credits int64, c charge) (int64, error) {
				if c.AmountRefunded > 0 {
					return 0, nil
				}
				return credits, nil
			}
		},
	},

	{
		Name: "ignores-disputes", Check: "disputes",
		About: "Leaves the credits with a buyer who got the money back through the bank.",
		flaw:  func(a *app) { a.disputed = func(dispute) bool { return false } },
	},
	{
		Name: "won-dispute-not-returned", Check: "disputes",
		About: "Withdraws the credits when a dispute opens, and keeps them when it is won.",
		flaw:  func(a *app) { a.disputed = func(dispute) bool { return true } },
	},
}
