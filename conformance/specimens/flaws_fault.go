package specimens

import (
	"context"
	"errors"
	"log"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
)

// Flaws that show when the database, the process or Stripe fails.
var faultFlaws = []Specimen{
	{
		Name: "swallows-database-errors", Check: "persistence-failure", Also: []string{"bookkeeping-failure"},
		About: "Logs a database error and answers 200.",
		flaw: func(a *app) {
			onEvent(a, func(_ context.Context, _ event, handle func() error) error {
				err := handle()
				if _, fromStripe := errors.AsType[*stripeError](err); err != nil && !fromStripe {
					log.Print(err)
					return nil
				}
				return err
			})
		},
	},
	{
		Name: "ignores-commit-error", Check: "persistence-failure", Also: []string{"bookkeeping-failure"},
		About: "Checks every statement's error but the commit's.",
		flaw: func(a *app) {
			sound := a.db.transact
			a.db.transact = func(ctx context.Context, do func(querier) error) error {
				reachedCommit := false
				err := sound(ctx, func(tx querier) error {
					err := do(tx)
					reachedCommit = err == nil
					return err
				})
				if reachedCommit {
					return nil
				}
				return err
			}
		},
	},
	{
		Name: "dedupes-then-enqueues", Check: "persistence-failure", design: leasedInbox,
		Also:  []string{"bookkeeping-failure", "crash-recovery", "stripe-errors"},
		About: "Commits the event id and then queues the work; if that fails, the retry is skipped as a repeat.",
		flaw: func(a *app) {
			a.schema += eventsSchema
			onEvent(a, func(ctx context.Context, e event, handle func() error) error {
				if first, err := firstSight(ctx, a.db, e); !first {
					return err
				}
				return handle()
			})
		},
	},

	{
		Name: "grants-outside-transaction", Check: "bookkeeping-failure", Also: []string{"persistence-failure", "crash-recovery"},
		About: "Adds the credits on another connection, so they stay when the record of them rolls back.",
		flaw: func(a *app) {
			other, _ := openPgx(a.databaseURL, pgx.QueryExecModeCacheStatement) // The URL has parsed once already.
			sound := a.addPack
			a.addPack = func(ctx context.Context, _ querier, account string, credits int64) error {
				return sound(ctx, other, account, credits)
			}
		},
	},

	{
		Name: "answers-then-works", Check: "crash-recovery", Also: []string{"remote-effects"},
		About: "Answers 200 at once and keeps the work, with its retries, in memory.",
		flaw: func(a *app) {
			onEvent(a, func(_ context.Context, _ event, handle func() error) error {
				go func() {
					for handle() != nil {
						time.Sleep(pollInterval)
					}
				}()
				return nil
			})
		},
	},
	{
		Name: "lease-never-ends", Check: "crash-recovery", design: leasedInbox,
		Also:  []string{"persistence-failure", "bookkeeping-failure", "remote-effects", "stripe-errors"},
		About: "Marks work as taken for good, so nobody takes over from a worker that died or failed.",
		flaw: func(a *app) {
			a.claim = func(ctx context.Context) (lease, bool, error) { return claimFor(ctx, a.db, "100 years") }
		},
	},

	{
		Name: "unfenced-lease", Check: "stale-worker", design: leasedInbox, Also: []string{"concurrent-updates"},
		About: "Commits without asking whether another worker has taken over.",
		flaw: func(a *app) {
			a.fence = func(ctx context.Context, tx querier, l lease) error { return settleIf(ctx, tx, l, "true") }
		},
	},

	{
		Name: "swallows-rate-limit", Check: "stripe-errors",
		About: "Answers 200 when Stripe says 429.",
		flaw: func(a *app) {
			onEvent(a, func(_ context.Context, _ event, handle func() error) error {
				err := handle()
				if e, ok := errors.AsType[*stripeError](err); ok && e.status == http.StatusTooManyRequests {
					return nil
				}
				return err
			})
		},
	},
	{
		Name: "error-means-no-features", Check: "stripe-errors",
		About: "Takes a failed read of entitlements for an empty list.",
		flaw: func(a *app) {
			sound := a.features
			a.features = func(ctx context.Context, j job) ([]string, error) {
				if features, err := sound(ctx, j); err == nil {
					return features, nil
				}
				return nil, nil
			}
		},
	},
	{
		Name: "stores-partial-list", Check: "stripe-errors", design: autocommit,
		About: "Stores the pages of entitlements that it got before an error, and only then asks for a retry.",
		flaw: func(a *app) {
			sound := a.read
			a.read = func(ctx context.Context, q querier, j job) (outcome, error) {
				out, err := sound(ctx, q, j)
				for _, c := range out.changes {
					if set, ok := c.(featureSet); ok && err != nil && len(set.features) > 0 {
						err = errors.Join(err, a.write(ctx, q, set))
					}
				}
				return out, err
			}
		},
	},
}
