package specimens

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const versionsSchema = `create table if not exists versions (subject text primary key, version bigint not null);`

var errOvertaken = errors.New("another worker wrote since this one began to read")

// useAutocommit never opens a transaction, and speaks the simple protocol. A worker notes the subject's
// version before it reads Stripe, writes only if that version stands, and otherwise reads again.
func (a *app) useAutocommit() (err error) {
	a.schema += versionsSchema
	a.swap = a.swapChange
	a.submit = inline(func(ctx context.Context, j job) ([]job, error) {
		for {
			if next, err := a.attempt(ctx, j); !errors.Is(err, errOvertaken) {
				return next, err
			}
		}
	})
	a.db, err = openPgx(a.databaseURL, pgx.QueryExecModeSimpleProtocol)
	return err
}

func (a *app) attempt(ctx context.Context, j job) ([]job, error) {
	version, err := a.version(ctx, j)
	if err != nil {
		return nil, err
	}
	out, err := a.read(ctx, a.db, j)
	if err != nil {
		return nil, err
	}
	for _, c := range out.changes {
		if err := a.swap(ctx, j, version, c); err != nil {
			return nil, err
		}
	}
	return out.next, nil
}

func (a *app) version(ctx context.Context, j job) (int64, error) {
	version, _, err := one[int64](ctx, a.db, `select version from versions where subject = $1`, j.subject())
	return version, err
}

// swapChange stores a change in one statement.
func (a *app) swapChange(ctx context.Context, j job, version int64, c change) error {
	const won = "exists (select from won)"
	ifUnchanged := func(writes string, args ...any) error {
		_, found, err := one[bool](ctx, a.db, fmt.Sprintf(`
			with won as (
				insert into versions values ($%[1]d, $%[2]d + 1)
				on conflict (subject) do update set version = excluded.version where versions.version = $%[2]d
				returning true),
			%[3]s table won`, len(args)+1, len(args)+2, writes), append(args, j.subject(), version)...)
		if err == nil && !found {
			return errOvertaken
		}
		return err
	}
	switch c := c.(type) {
	case pack:
		return ifUnchanged(`
			credited as (
				update accounts set packs = packs + $3 - coalesce((select credits from payments where id = $1), 0)
				where id = $2 and `+won+`),
			recorded as (
				insert into payments select $1, $2, $3, true, $4, $5 where `+won+`
				on conflict (id) do update set credits = excluded.credits)`,
			c.id, c.account, c.credits, c.cause.Type, c.cause.ID)
	case period:
		return a.db.exec(ctx, `
			with won as (insert into payments values ($4, $1, $2, false, $5, $6) on conflict do nothing returning true)
			`+a.renewSQL+` and `+won,
			c.account, c.credits, c.start, c.id, c.cause.Type, c.cause.ID)
	case standing:
		return ifUnchanged("stored as ("+fmt.Sprintf(standingSQL, won)+")", c.account, jsonArray(c.rows))
	case featureSet:
		return ifUnchanged("stored as ("+fmt.Sprintf(featuresSQL, won)+")", c.customer, c.account, jsonArray(c.features))
	}
	return a.write(ctx, a.db, c) // The rest are one statement, and harmless to repeat.
}
