package specimens

import "context"

// Flaws in healing after events were missed.
var repairFlaws = []Specimen{
	{
		Name: "repair-skips-canceled", Check: "missed-events",
		About: "Lists subscriptions with no status, which leaves out the canceled ones.",
		flaw: func(a *app) {
			a.audits[subscriptionsJob] = func(ctx context.Context, b books) ([]job, error) { return a.auditSubscriptions(ctx, b) }
		},
	},
	{
		Name: "repair-skips-packs", Check: "missed-events",
		About: "Repairs subscriptions and their invoices, but not one-time purchases.",
		flaw:  func(a *app) { delete(a.audits, sessionJob) },
	},
	{
		Name: "repair-grants-again", Check: "missed-events",
		About: "Goes over every purchase, and does not count what an earlier repair granted.",
		flaw: func(a *app) {
			a.audits[sessionJob] = func(ctx context.Context, b books) ([]job, error) {
				b.ReceiptDue = nil
				return a.auditSessions(ctx, b)
			}
			overlook(repairRun.Type, `event_type = 'repair'`)(a)
		},
	},
	{
		Name: "retry-grants-after-repair", Check: "missed-events",
		About: "The webhook does not count what a repair granted, so Stripe's retry grants it again.",
		flaw:  overlook(sessionCompleted, `event_type = 'repair'`),
	},
}
