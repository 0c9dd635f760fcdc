package specimens

import (
	"context"
	"encoding/json"
)

// onePage reads entitlements without following has_more.
func onePage(query string) func(*app) {
	return func(a *app) {
		a.features = func(ctx context.Context, j job) ([]string, error) {
			first, err := get[page[entitlement]](ctx, a.stripe, entitlementsPath+"?customer="+j.id+query)
			return lookupKeys(first.Data), err
		}
	}
}

// revokeAllWhen ends the customer's access when an event shows any one subscription with this status.
func revokeAllWhen(status string) func(*app) {
	return func(a *app) {
		sound := a.subscriptions
		a.subscriptions = func(ctx context.Context, j job) ([]subscription, error) {
			all, err := sound(ctx, j)
			if sub, _ := payload[subscription](j.cause); sub.Status == status {
				for i := range all {
					all[i].Status = status
				}
			}
			return all, err
		}
	}
}

// Flaws in what a subscription gives.
var subscriptionFlaws = []Specimen{
	{
		Name: "summary-as-complete", Check: "entitlement-paging", Also: append([]string{"stale-event"}, reordering...),
		About: "Takes the ten entitlements in a summary for all of them.",
		flaw:  trustSummary(func(summary) bool { return true }),
	},
	{
		Name: "first-ten-entitlements", Check: "entitlement-paging", Also: []string{"stripe-errors"},
		About: "Lists the entitlements, and stops at the default page of ten.",
		flaw:  onePage(""),
	},
	{
		Name: "first-hundred-entitlements", Check: "entitlement-paging", Also: []string{"stripe-errors"},
		About: "Asks for the largest page of entitlements, and stops there.",
		flaw:  onePage("&limit=100"),
	},

	{
		Name: "session-and-invoice-both-grant", Check: "subscription-credits", Also: []string{"baseline", "failed-renewal", "unlinked-customer"},
		About: "Grants the first period for the Checkout Session, and again for its invoice.",
		flaw: func(a *app) {
			afterRead(a, sessionJob, func(ctx context.Context, tx querier, j job, out *outcome) error {
				s, _ := payload[plainSession](j.cause)
				if j.cause.Type != sessionCompleted || s.Mode != "subscription" || s.Invoice == "" {
					return nil
				}
				first, err := a.readInvoice(ctx, tx, j.then(invoiceJob, s.Invoice))
				for _, c := range first.changes {
					p := c.(period)
					p.id = s.ID
					out.changes = append(out.changes, p)
				}
				return err
			})
		},
	},
	{
		Name: "keyed-by-subscription", Check: "subscription-credits", Also: []string{"failed-renewal", "stale-event", "missed-events"},
		About: "Keys the allowance by subscription, so a renewal looks like a repeat.",
		flaw: func(a *app) {
			onWrite(a, func(_ context.Context, _ querier, p period, write func(period) error) error {
				p.id = p.subscription
				return write(p)
			})
		},
	},
	{
		Name: "upgrade-grants-in-full", Check: "subscription-credits",
		About: "Grants the new plan's whole allowance on a change of plan, on top of the old plan's.",
		flaw: func(a *app) {
			afterRead(a, subscriptionsJob, func(ctx context.Context, tx querier, j job, out *outcome) error {
				var was subscription
				now, _ := payload[subscription](j.cause)
				if json.Unmarshal(j.cause.Data.Previous, &was) != nil || was.Items.Data == nil || was.Items.Data[0].Price == now.Items.Data[0].Price {
					return nil
				}
				plan, _ := a.product(now.Items.Data[0].Price.ID)
				account, known, err := a.ownerOf(ctx, tx, j.id)
				if known {
					out.changes = append(out.changes, period{payment: payment{now.ID + plan.Price, account, plan.Price, plan.Credits, j.cause}})
				}
				return err
			})
		},
	},
	{
		Name: "late-invoice-dropped", Check: "subscription-credits", Also: []string{"failed-renewal", "stale-event", "multiple-subscriptions"},
		About: "Skips a paid period when it has already granted a later one.",
		flaw:  func(a *app) { a.renewSQL += ` and allowance_from <= $3` },
	},
	{
		Name: "late-invoice-resets", Check: "subscription-credits", shop: shop{resetAllowance: true},
		Also:  []string{"stale-event", "multiple-subscriptions"},
		About: "Resets the allowance for an older period's invoice, which gives back what was spent.",
		flaw:  func(a *app) { a.renewSQL = `update accounts set allowance = $2, allowance_from = $3 where id = $1` },
	},
	{
		Name: "reset-wipes-packs", Check: "subscription-credits", shop: shop{resetAllowance: true},
		About: "A renewal replaces the whole balance, bought packs included.",
		flaw: func(a *app) {
			a.renewSQL = `
				update accounts set allowance = $2, allowance_from = $3, packs = case when allowance_from = 0 then packs else 0 end
				where id = $1 and allowance_from <= $3`
		},
	},

	{
		Name: "any-cancellation-revokes", Check: "multiple-subscriptions",
		About: "Ends a customer's access when any one subscription ends.",
		flaw:  revokeAllWhen("canceled"),
	},
	{
		Name: "expired-attempt-revokes", Check: "multiple-subscriptions",
		About: "Ends a payer's access when an earlier, abandoned attempt expires.",
		flaw:  revokeAllWhen("incomplete_expired"),
	},
	{
		Name: "newest-subscription-only", Check: "multiple-subscriptions",
		About: "Assumes one subscription a customer, and goes by the newest.",
		flaw: func(a *app) {
			sound := a.subscriptions
			a.subscriptions = func(ctx context.Context, j job) ([]subscription, error) {
				all, err := sound(ctx, j)
				for i := 1; i < len(all); i++ {
					all[i].Status = "canceled"
				}
				return all, err
			}
		},
	},

	{
		Name: "past-due-locks-out", Check: "failed-renewal",
		About: "Promises access while Stripe retries a payment, but ends it at the first decline.",
		flaw:  func(a *app) { a.live = shop{revokePastDue: true}.givesAccess },
	},
	{
		Name: "past-due-stays-in", Check: "failed-renewal", shop: shop{revokePastDue: true},
		About: "Means to end access at the first decline, but keeps it.",
		flaw:  func(a *app) { a.live = shop{}.givesAccess },
	},
	{
		Name: "unpaid-stays-in", Check: "failed-renewal",
		About: "Keeps access after Stripe has given up on the payment and marked the subscription unpaid.",
		flaw: func(a *app) {
			a.live = func(sub subscription) bool { return a.givesAccess(sub) || sub.Status == "unpaid" }
		},
	},
	{
		Name: "scheduled-cancellation-revokes", Check: "failed-renewal",
		About: "Ends access when a cancellation is scheduled, though the period is paid for.",
		flaw: func(a *app) {
			a.live = func(sub subscription) bool { return a.givesAccess(sub) && sub.CancelAt == 0 }
		},
	},
}
