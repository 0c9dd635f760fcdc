package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
)

// These three functions are all of the shop's billing.

// findUser knows a buyer by their Stripe customer, or by the reference that
// checkout put on their session.
func (s *shop[Tx]) findUser(ctx context.Context, tx Tx, b billing.Buyer) (user string, err error) {
	err = s.queryRow(ctx, tx, `select id from users where customer = $1 or id = $2
		order by (customer = $1) is true desc limit 1`, b.Customer, b.Reference).Scan(&user)
	if errors.Is(err, sql.ErrNoRows) {
		return "", billing.NotOurs
	}
	return user, err
}

// applyPayment adds credits, and takes them back after a refund or a dispute.
func (s *shop[Tx]) applyPayment(ctx context.Context, tx Tx, p billing.Payment) error {
	var credits int64
	for _, line := range p.Lines {
		offer, _ := offerOf(line.Price)
		credits += offer.Credits * line.Quantity
	}
	delta, err := p.Grant(ctx, "credits", credits)
	if err != nil {
		return err
	}
	if p.First && p.Subscription == "" && credits > 0 {
		body, _ := json.Marshal(map[string]any{"to": p.Email, "user": p.Account, "order": p.ID, "credits": credits})
		if err := s.billing.Enqueue(ctx, tx, tillproof.Message{Topic: "receipt", Key: "receipt:" + p.ID, Body: body, Customer: p.Customer}); err != nil {
			return err
		}
	}
	return s.exec(ctx, tx, `update users set credits = credits + $2 where id = $1`, p.Account, delta)
}

// applyCustomer replaces what the user has with what Stripe says now.
func (s *shop[Tx]) applyCustomer(ctx context.Context, tx Tx, c billing.Customer) error {
	end := c.PeriodEnd(plans...)
	return s.exec(ctx, tx, `update users set customer = coalesce(customer, nullif($2, '')), paid_until = $3, features = $4
		where id = $1`, c.Account, c.ID, sql.NullTime{Time: end, Valid: !end.IsZero()}, c.Entitlements)
}
