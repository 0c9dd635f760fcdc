package specimens

import (
	"context"
	"net/http"
)

// repeating lists the checks in which an event that took effect is delivered again.
var repeating = []string{"twin-events", "persistence-failure", "bookkeeping-failure", "crash-recovery",
	"stale-worker", "remote-effects", "stripe-errors", "missed-events"}

// Flaws in telling one purchase from a repeat of it.
var onceFlaws = []Specimen{
	{
		Name: "pack-on-every-delivery", Check: "duplicate-delivery", Also: repeating,
		About: "The webhook asks whether something else has granted the pack, but not whether it has itself.",
		flaw:  overlook(sessionCompleted, `event_type = 'checkout.session.completed'`),
	},
	{
		Name: "allowance-on-every-delivery", Check: "duplicate-delivery", Also: repeating,
		About: "Adds the allowance each time that invoice.paid arrives.",
		flaw:  overlook(invoicePaid, `event_type = 'invoice.paid'`),
	},
	{
		Name: "check-then-grant", Check: "duplicate-delivery",
		Also:  []string{"twin-events", "success-page-race", "concurrent-updates", "stale-worker", "missed-events"},
		About: "Looks for the payment and then grants it, with no lock between overlapping deliveries.",
		flaw:  skipLock(func(j job) bool { return j.cause.Type == sessionCompleted }),
	},
	{
		Name: "refuses-repeats", Check: "duplicate-delivery", Also: repeating,
		About: "Answers 409 to an event that it has settled, so Stripe retries it for days.",
		flaw: func(a *app) {
			a.schema += eventsSchema
			onEvent(a, func(ctx context.Context, e event, handle func() error) error {
				if err := handle(); err != nil {
					return err
				}
				first, err := firstSight(ctx, a.db, e)
				if err == nil && !first {
					return refusal(http.StatusConflict)
				}
				return err
			})
		},
	},

	{
		Name: "keyed-by-event", Check: "twin-events", Also: []string{"remote-effects"},
		About: "Knows a repeat by its event id, so a second event for the same purchase grants again.",
		flaw:  overlook(sessionCompleted, `event_type = 'checkout.session.completed' and event_id <> cause_id`),
	},
	{
		Name: "locks-the-event", Check: "twin-events",
		Also:  []string{"success-page-race", "concurrent-updates", "stale-worker", "missed-events"},
		About: "Locks the event id rather than the purchase, so overlapping twins both grant.",
		flaw: func(a *app) {
			a.lock = func(ctx context.Context, tx querier, j job) error {
				if j.kind == sessionJob && j.cause.Type == sessionCompleted {
					return lockKey(ctx, tx, j.cause.ID)
				}
				return lockKey(ctx, tx, j.subject())
			}
		},
	},

	{
		Name: "page-grants-again", Check: "success-page-race",
		About: "The success page does not ask whether the webhook came first.",
		flaw:  overlook(pageLoad.Type, `event_id <> ''`),
	},
	{
		Name: "page-skips-lock", Check: "success-page-race",
		About: "The success page looks for the payment, but without the webhook's lock.",
		flaw:  skipLock(func(j job) bool { return j.cause.Type == pageLoad.Type }),
	},

	{
		Name: "keyed-by-account-and-price", Check: "repeat-purchase", Also: []string{"concurrent-updates", "refunds"},
		About: "Takes a second purchase of the same pack for a repeat of the first.",
		flaw: func(a *app) {
			onWrite(a, func(ctx context.Context, tx querier, p pack, write func(pack) error) error {
				_, repeat, err := one[bool](ctx, tx, `
					select true from payments where account = $1 and id like 'cs\_%' and id <> $2 limit 1`, p.account, p.id)
				if err != nil || repeat {
					return err
				}
				return write(p)
			})
		},
	},
}
