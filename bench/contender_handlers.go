package main

import (
	"context"
	"net/http"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stripe/stripe-go/v85/webhook"
)

// careful is the handler that a good engineer writes from Stripe's guide.
func careful(_ context.Context, pool *pgxpool.Pool) (http.Handler, error) {
	return endpoint(func(r *http.Request, body []byte) error {
		e, err := webhook.ConstructEvent(body, r.Header.Get("Stripe-Signature"), benchSecret)
		if err != nil {
			return err
		}
		ctx := r.Context()
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			tag, err := tx.Exec(ctx, `insert into events (id, type, payload) values ($1, $2, $3) on conflict do nothing`,
				e.ID, string(e.Type), body)
			if err != nil || tag.RowsAffected() == 0 {
				return err
			}
			if tag, err = tx.Exec(ctx, insertKey, e.GetObjectValue("id")); err != nil || tag.RowsAffected() == 0 {
				return err
			}
			_, err = tx.Exec(ctx, addCredit, e.GetObjectValue("customer"))
			return err
		})
	}), nil
}

// handTuned does everything in one statement, with no callback, retry or lease.
func handTuned(_ context.Context, pool *pgxpool.Pool) (http.Handler, error) {
	return leanEndpoint(func(ctx context.Context, e envelope, body []byte) error {
		_, err := pool.Exec(ctx, `
			with event as (insert into events (id, type, payload) values ($1, $2, $3) on conflict do nothing returning id),
			first as (insert into operations (key) select $4 from event on conflict do nothing returning key)
			update accounts set credits = credits + 1 where customer = $5 and exists (select from first)`,
			e.id, e.eventType, body, e.invoice, e.customer)
		return err
	}), nil
}

// ceiling verifies the signature and does nothing.
func ceiling(context.Context, *pgxpool.Pool) (http.Handler, error) {
	return endpoint(verifySignature), nil
}
