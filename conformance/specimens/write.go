package specimens

import (
	"context"
	"fmt"
)

// The statements that all three designs share. Autocommit adds a condition of its own to some.
const (
	linkSQL = `insert into customers (id, account, adopted) values ($1, $2, true) on conflict do nothing`
	sentSQL = `update payments set receipt_due = false where id = $1`

	addAllowanceSQL   = `update accounts set allowance = allowance + $2, allowance_from = greatest(allowance_from, $3) where id = $1`
	resetAllowanceSQL = `update accounts set allowance = $2, allowance_from = $3 where id = $1 and allowance_from <= $3`

	standingSQL = `
		insert into subscriptions (account, id, live, period_end)
		select $1, r.* from jsonb_to_recordset($2::jsonb) as r (id text, live boolean, period_end bigint) where %s
		on conflict (id) do update set live = excluded.live, period_end = excluded.period_end`
	featuresSQL = `
		insert into entitlements (customer, account, features) select $1, $2, $3::jsonb where %s
		on conflict (customer) do update set features = excluded.features`
)

func (a *app) soundWrites() {
	a.write = a.writeChange
	a.granted = func(ctx context.Context, q querier, p payment) (int64, bool, error) {
		return one[int64](ctx, q, `select credits from payments where id = $1`, p.id)
	}
	a.addPack = func(ctx context.Context, q querier, account string, credits int64) error {
		return q.exec(ctx, `update accounts set packs = packs + $2 where id = $1`, account, credits)
	}
	a.renewSQL = addAllowanceSQL
	if a.resetAllowance {
		a.renewSQL = resetAllowanceSQL
	}
}

func (a *app) writeAll(ctx context.Context, q querier, changes []change) error {
	for _, c := range changes {
		if err := a.write(ctx, q, c); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) writeChange(ctx context.Context, q querier, c change) error {
	switch c := c.(type) {
	case link:
		return q.exec(ctx, linkSQL, c.customer, c.account)
	case pack:
		before, found, err := a.granted(ctx, q, c.payment)
		if err != nil || found && before == c.credits {
			return err
		}
		if err := a.addPack(ctx, q, c.account, c.credits-before); err != nil {
			return err
		}
		return record(ctx, q, c.payment, true)
	case period:
		if _, found, err := a.granted(ctx, q, c.payment); err != nil || found {
			return err
		}
		if err := q.exec(ctx, a.renewSQL, c.account, c.credits, c.start); err != nil {
			return err
		}
		return record(ctx, q, c.payment, false)
	case standing:
		return q.exec(ctx, fmt.Sprintf(standingSQL, "true"), c.account, jsonArray(c.rows))
	case featureSet:
		return q.exec(ctx, fmt.Sprintf(featuresSQL, "true"), c.customer, c.account, jsonArray(c.features))
	case receiptSent:
		return q.exec(ctx, sentSQL, c.payment)
	}
	return fmt.Errorf("unknown change %T", c)
}

func record(ctx context.Context, q querier, p payment, receipt bool) error {
	return q.exec(ctx, `
		insert into payments (id, account, credits, receipt_due, event_type, event_id) values ($1, $2, $3, $4, $5, $6)
		on conflict (id) do update set credits = excluded.credits`,
		p.id, p.account, p.credits, receipt, p.cause.Type, p.cause.ID)
}
