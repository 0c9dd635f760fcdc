package specimens

import (
	"context"
	"log"
)

var naive = Specimen{
	Name:  "naive",
	About: "Checks the event id, trusts the payload, grants, records the id, and answers 200 whatever happened.",
	Check: "duplicate-delivery",
	Also: []string{"twin-events", "persistence-failure", "bookkeeping-failure", "crash-recovery", "stale-event",
		"concurrent-updates", "entitlement-paging", "stale-worker", "remote-effects", "delayed-payment",
		"multiple-subscriptions", "failed-renewal", "refunds", "disputes", "unlinked-customer", "api-versions", "stripe-errors"},
	shop: shop{webhookOnly: true},
	flaw: func(a *app) {
		a.schema += eventsSchema
		a.handle = func(ctx context.Context, e event) error {
			if err := a.handleNaively(ctx, e); err != nil {
				log.Printf("%s: %v", e.ID, err)
			}
			return nil
		}
	},
}

const eventsSchema = `create table if not exists events (id text primary key);`

func (a *app) handleNaively(ctx context.Context, e event) error {
	if _, seen, err := one[bool](ctx, a.db, `select true from events where id = $1`, e.ID); err != nil || seen {
		return err
	}
	if err := a.applyPayload(ctx, e); err != nil {
		return err
	}
	return a.db.exec(ctx, `insert into events (id) values ($1)`, e.ID)
}

func (a *app) applyPayload(ctx context.Context, e event) error {
	switch e.Type {
	case sessionCompleted:
		s, err := payload[plainSession](e)
		p, ours := a.product(s.Metadata["price"])
		if err != nil || !ours {
			return err
		}
		if s.Mode != "payment" {
			return a.write(ctx, a.db, link{s.Customer, s.Reference})
		}
		if err := a.addPack(ctx, a.db, s.Reference, p.Credits); err != nil {
			return err
		}
		return a.postReceipt(ctx, s.ID, s.Reference, "")
	case invoicePaid:
		in, err := payload[invoice](e)
		if err != nil || !in.paysPeriod() {
			return err
		}
		p, _ := a.product(in.Lines.Data[0].Pricing.Details.Price)
		return a.db.exec(ctx, `
			update accounts set allowance = allowance + $2 where id = (select account from customers where id = $1)`,
			in.Customer, p.Credits)
	case subscriptionCreated, subscriptionUpdated, subscriptionDeleted:
		sub, err := payload[subscription](e)
		if err != nil {
			return err
		}
		account, known, err := a.ownerOf(ctx, a.db, sub.Customer)
		if !known {
			return err
		}
		return a.write(ctx, a.db, standing{account, []subscriptionRow{a.rowOf(sub)}})
	case summaryUpdated:
		s, err := payload[summary](e)
		if err != nil {
			return err
		}
		account, known, err := a.ownerOf(ctx, a.db, s.Customer)
		if !known {
			return err
		}
		return a.write(ctx, a.db, featureSet{s.Customer, account, lookupKeys(s.Entitlements.Data)})
	}
	return nil
}
