package specimens

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// reordering lists the checks in which a subscription's events arrive out of order or overlap.
var reordering = []string{"concurrent-updates", "stale-worker", "subscription-credits", "multiple-subscriptions",
	"failed-renewal", "unlinked-customer", "missed-events"}

// trustSubscription takes the subscription from events of these types, instead of reading it.
func trustSubscription(types ...string) func(*app) {
	return func(a *app) {
		sound := a.subscriptions
		a.subscriptions = func(ctx context.Context, j job) ([]subscription, error) {
			if !slices.Contains(types, j.cause.Type) {
				return sound(ctx, j)
			}
			sub, err := payload[subscription](j.cause)
			return []subscription{sub}, err
		}
	}
}

// trustSummary takes the entitlements from a summary that is good enough, instead of reading them.
func trustSummary(goodEnough func(summary) bool) func(*app) {
	return func(a *app) {
		sound := a.features
		a.features = func(ctx context.Context, j job) ([]string, error) {
			if s, _ := payload[summary](j.cause); j.cause.Type == summaryUpdated && goodEnough(s) {
				return lookupKeys(s.Entitlements.Data), nil
			}
			return sound(ctx, j)
		}
	}
}

// Flaws that show when events come out of order or at once.
var orderFlaws = []Specimen{
	{
		Name: "trusts-created-payload", Check: "stale-event", Also: reordering,
		About: "Stores a new subscription as its event shows it, even when later events came first.",
		flaw:  trustSubscription(subscriptionCreated),
	},
	{
		Name: "trusts-updated-payload", Check: "stale-event", Also: reordering,
		About: "Stores a changed subscription as its event shows it, even when it has since ended.",
		flaw:  trustSubscription(subscriptionUpdated),
	},
	{
		Name: "trusts-summary-payload", Check: "stale-event", Also: reordering,
		About: "Stores a complete summary of entitlements as it comes, however old.",
		flaw:  trustSummary(func(s summary) bool { return !s.Entitlements.HasMore }),
	},
	{
		Name: "timestamp-guard", Check: "stale-event",
		About: "Stores a subscription's event only if it is newer than the last, so one second holds one event.",
		flaw: func(a *app) {
			a.schema += `create table if not exists seen (id text primary key, created bigint not null);`
			trustSubscription(subscriptionCreated, subscriptionUpdated, subscriptionDeleted)(a)
			afterRead(a, subscriptionsJob, func(ctx context.Context, tx querier, j job, out *outcome) error {
				sub, _ := payload[object](j.cause)
				if !strings.HasPrefix(j.cause.Type, "customer.subscription.") || out.changes == nil {
					return nil
				}
				_, newer, err := one[bool](ctx, tx, `
					insert into seen values ($1, $2)
					on conflict (id) do update set created = $2 where seen.created < $2 returning true`, sub.ID, j.cause.Created)
				if !newer {
					out.changes = nil
				}
				return err
			})
		},
	},

	{
		Name: "reads-before-lock", Check: "concurrent-updates", Also: []string{"stale-worker", "missed-events"},
		About: "Reads the subscriptions from Stripe and only then takes the lock, so an older read can commit last.",
		flaw: func(a *app) {
			skipLock(func(j job) bool { return j.kind == subscriptionsJob })(a)
			afterRead(a, subscriptionsJob, func(ctx context.Context, tx querier, j job, _ *outcome) error {
				return lockKey(ctx, tx, j.subject())
			})
		},
	},
	{
		Name: "balance-read-then-set", Check: "concurrent-updates", Also: []string{"stale-worker"},
		About: "Reads the balance and writes back the sum, so one of two purchases at once is lost.",
		flaw: func(a *app) {
			a.addPack = func(ctx context.Context, tx querier, account string, credits int64) error {
				balance, _, err := one[int64](ctx, tx, `select packs from accounts where id = $1`, account)
				if err != nil {
					return err
				}
				return tx.exec(ctx, `update accounts set packs = $2 where id = $1`, account, balance+credits)
			}
		},
	},
	{
		Name: "version-read-late", Check: "concurrent-updates", design: autocommit, Also: []string{"stale-worker", "missed-events"},
		About: "Notes the version of the entitlements after reading Stripe, so it guards nothing.",
		flaw: func(a *app) {
			a.swap = func(ctx context.Context, j job, version int64, c change) (err error) {
				if j.kind == entitlementsJob {
					if version, err = a.version(ctx, j); err != nil {
						return err
					}
				}
				return a.swapChange(ctx, j, version, c)
			}
		},
	},
	{
		Name: "overtaken-gives-up", Check: "concurrent-updates", design: autocommit, Also: []string{"stale-worker", "missed-events"},
		About: "A worker that loses the compare-and-set assumes that the winner read something newer.",
		flaw: func(a *app) {
			a.swap = func(ctx context.Context, j job, version int64, c change) error {
				if err := a.swapChange(ctx, j, version, c); !errors.Is(err, errOvertaken) {
					return err
				}
				return nil
			}
		},
	},
	{
		Name: "subscription-rows-not-unique", Check: "concurrent-updates",
		Also:  []string{"duplicate-delivery", "twin-events", "stale-worker"},
		About: "Finds or creates a subscription's row with no unique index; later changes reach only one of the copies.",
		flaw: func(a *app) {
			a.schema += `alter table subscriptions drop constraint if exists subscriptions_pkey, add if not exists n bigserial;`
			skipLock(func(j job) bool { return j.kind == subscriptionsJob })(a)
			onWrite(a, func(ctx context.Context, tx querier, s standing, _ func(standing) error) error {
				for _, r := range s.rows {
					_, found, err := one[bool](ctx, tx, `
						update subscriptions set live = $3, period_end = $4
						where n = (select min(n) from subscriptions where account = $1 and id = $2) and account = $1
						returning true`, s.account, r.ID, r.Live, r.PeriodEnd)
					if err == nil && !found {
						err = tx.exec(ctx, `insert into subscriptions values ($2, $1, $3, $4)`, s.account, r.ID, r.Live, r.PeriodEnd)
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	},

	{
		Name: "early-invoice-lost", Check: "unlinked-customer",
		About: "Drops an invoice of a customer whom it does not know yet, and never looks back.",
		flaw: func(a *app) {
			afterRead(a, sessionJob, func(_ context.Context, _ querier, _ job, out *outcome) error {
				out.dropNext(invoicesJob)
				return nil
			})
		},
	},
	{
		Name: "forgets-deleted-customer", Check: "unlinked-customer",
		About: "Deletes the link to a deleted customer, so the cancellation that follows finds nobody.",
		flaw: func(a *app) {
			onEvent(a, func(ctx context.Context, e event, handle func() error) error {
				if c, _ := payload[object](e); e.Type == "customer.deleted" {
					return a.db.exec(ctx, `delete from customers where id = $1`, c.ID)
				}
				return handle()
			})
		},
	},
}
