package specimens

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// useAdvisoryLock settles a subject in one transaction, on pgx with prepared statements. The lock comes
// before the read, so reads commit in the order in which they were made.
func (a *app) useAdvisoryLock() (err error) {
	a.lock = func(ctx context.Context, tx querier, j job) error { return lockKey(ctx, tx, j.subject()) }
	a.submit = inline(func(ctx context.Context, j job) ([]job, error) {
		var out outcome
		err := a.db.transact(ctx, func(tx querier) (err error) {
			if err := a.lock(ctx, tx, j); err != nil {
				return err
			}
			if out, err = a.read(ctx, tx, j); err != nil {
				return err
			}
			return a.writeAll(ctx, tx, out.changes)
		})
		return out.next, err
	})
	a.db, err = openPgx(a.databaseURL, pgx.QueryExecModeCacheStatement)
	return err
}

func lockKey(ctx context.Context, tx querier, key string) error {
	return tx.exec(ctx, `select pg_advisory_xact_lock(hashtextextended($1, 0))`, key)
}
