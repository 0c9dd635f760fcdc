package main

import (
	"context"
	"io"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stripe/stripe-go/v85/webhook"
	"github.com/tidwall/gjson"
)

const (
	benchSecret = "whsec_bench"
	poolSize    = 16
)

// A contender is a webhook endpoint that stores each event, and adds one credit
// to its customer once for each invoice.
type contender func(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error)

var contenders = map[string]contender{
	"inline":     onPgx(false),
	"inbox":      onPgx(true),
	"inline-sql": onSQL,
	"inline-on":  withOnceInHandler,
	"outbox":     throughOutbox,
	"river":      onRiver(false),
	"river-sql":  onRiver(true),
	"careful":    careful,
	"hand-tuned": handTuned,
	"ceiling":    ceiling,
}

const (
	addCredit = `update accounts set credits = credits + 1 where customer = $1`
	insertKey = `insert into operations (key) values ($1) on conflict do nothing`

	benchSchema = `
		create table accounts (customer text primary key, credits bigint not null default 0) with (fillfactor = 50);
		create table operations (key text collate "C" primary key);
		create table events (id text collate "C" primary key, type text not null, payload bytea compression lz4 not null,
			received_at timestamptz not null default now())`
)

// An envelope is the least that a peer has to decode.
type envelope struct{ id, eventType, invoice, customer string }

// endpoint answers 200 if fn succeeds on the body.
func endpoint(fn func(r *http.Request, body []byte) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		if err == nil {
			err = fn(r, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func verifySignature(r *http.Request, body []byte) error {
	return webhook.ValidatePayload(body, r.Header.Get("Stripe-Signature"), benchSecret)
}

// leanEndpoint verifies and decodes as cheaply as tillproof does, or more so.
func leanEndpoint(fn func(ctx context.Context, e envelope, body []byte) error) http.Handler {
	return endpoint(func(r *http.Request, body []byte) error {
		if err := verifySignature(r, body); err != nil {
			return err
		}
		f := gjson.GetManyBytes(body, "id", "type", "data.object.id", "data.object.customer")
		return fn(r.Context(), envelope{f[0].Str, f[1].Str, f[2].Str, f[3].Str}, body)
	})
}
