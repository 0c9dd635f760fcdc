package specimens

import (
	"context"
	"crypto/rand"
)

// receiptKey sends receipts under another Idempotency-Key than the payment's.
func receiptKey(key func(job) string) func(*app) {
	return func(a *app) {
		a.sendReceipt = func(ctx context.Context, j job, account string) error {
			return a.postReceipt(ctx, j.id, account, key(j))
		}
	}
}

// neverMarkSent leaves every receipt due, so that only its key stops a second one.
func neverMarkSent(a *app) {
	onWrite(a, func(context.Context, querier, receiptSent, func(receiptSent) error) error { return nil })
}

// Flaws in calling a third party once.
var receiptFlaws = []Specimen{
	{
		Name: "receipt-without-key", Check: "remote-effects",
		About: "Sends the receipt with no Idempotency-Key, so a retry after a lost reply sends another.",
		flaw:  receiptKey(func(job) string { return "" }),
	},
	{
		Name: "receipt-with-fresh-key", Check: "remote-effects",
		About: "Makes a new key for each attempt, as Stripe's SDKs do when given none.",
		flaw:  receiptKey(func(job) string { return rand.Text() }),
	},
	{
		Name: "receipt-keyed-by-event", Check: "remote-effects",
		About: "Sends a receipt for each event, keyed by the event's id, so a twin sends another.",
		flaw: func(a *app) {
			receiptKey(func(j job) string { return j.id + j.cause.ID })(a)
			neverMarkSent(a)
		},
	},
	{
		Name: "receipt-trusts-key-for-ever", Check: "remote-effects",
		About: "Keeps no record of a receipt, so a resend after the key has expired sends another.",
		flaw:  neverMarkSent,
	},
	{
		Name: "receipt-only-with-grant", Check: "remote-effects", Also: []string{"bookkeeping-failure"},
		About: "Sends the receipt only in the request that granted; if that dies after its commit, the retry skips it.",
		flaw: func(a *app) {
			afterRead(a, sessionJob, func(ctx context.Context, tx querier, j job, out *outcome) error {
				_, repeat, err := a.granted(ctx, tx, payment{id: j.id})
				if repeat {
					out.dropNext(receiptJob)
				}
				return err
			})
		},
	},
}
