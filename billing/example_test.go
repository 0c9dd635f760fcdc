package billing_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

func shopConfig(w *world) billing.Config[pgx.Tx] {
	credits := map[string]int64{"price_pack": 500, "price_pro": 1000}
	return billing.Config[pgx.Tx]{
		APIKey:  w.stripe.APIKey(),
		APIBase: w.api.URL,
		Secrets: []string{w.stripe.WebhookSecret()},
		Since:   time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),

		Account: func(ctx context.Context, tx pgx.Tx, b billing.Buyer) (id string, err error) {
			err = tx.QueryRow(ctx, `select id from users where id = $1`, b.Reference).Scan(&id)
			if errors.Is(err, pgx.ErrNoRows) {
				return "", billing.NotOurs
			}
			return id, err
		},
		Payment: func(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
			var full int64
			for _, line := range p.Lines {
				full += credits[line.Price] * line.Quantity
			}
			delta, err := p.Grant(ctx, "credits", full)
			if err != nil {
				return err
			}
			_, err = tx.Exec(ctx, `update users set credits = credits + $2 where id = $1`, p.Account, delta)
			return err
		},
		Customer: func(ctx context.Context, tx pgx.Tx, c billing.Customer) error {
			_, err := tx.Exec(ctx, `update users set features = $2 where id = $1`, c.Account, c.Entitlements)
			return err
		},
	}
}

// A subscription, a refund of half of its invoice, and its end.
func Example() {
	ctx, w := context.Background(), newWorld()
	defer w.close()
	b := must(billing.New(postgres.New(w.pool), shopConfig(w)))
	app := httptest.NewServer(b)
	defer app.Close()
	webhooks := w.stripe.NewEndpoint(stripesim.EndpointConfig{URL: app.URL})
	defer webhooks.Close()

	plan := w.buy("price_pro")
	check(webhooks.Drain(ctx))
	fmt.Println(w.ann())

	must(w.stripe.Refund(plan.Charge, 1000))
	check(w.stripe.Cancel(plan.Subscription))
	check(webhooks.Drain(ctx))
	fmt.Println(w.ann())
	// Output:
	// 1000 credits, features {api}
	// 500 credits, features {}
}

func ExampleBilling_Fulfill() {
	ctx, w := context.Background(), newWorld()
	defer w.close()
	b := must(billing.New(postgres.New(w.pool), shopConfig(w)))

	session := w.buy("price_pack").Session
	for range 2 { // The buyer reloads the page.
		result := must(b.Fulfill(ctx, session))
		fmt.Println(result.Status, "for", result.Account+":", w.ann())
	}
	// Output:
	// fulfilled for ann: 500 credits, features {}
	// fulfilled for ann: 500 credits, features {}
}

func ExamplePostHTTP() {
	ctx, w := context.Background(), newWorld()
	defer w.close()
	mailer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL, "with the key", r.Header.Get("Idempotency-Key"))
	}))
	defer mailer.Close()

	var b *billing.Billing[pgx.Tx]
	cfg := shopConfig(w)
	cfg.Payment = func(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
		return b.Enqueue(ctx, tx, tillproof.Message{Topic: "mail", Key: "welcome:" + p.Account, Body: []byte(`{"template":"welcome"}`)})
	}
	b = must(billing.New(postgres.New(w.pool), cfg))
	b.Outbox("mail", billing.PostHTTP(mailer.URL+"/send", nil))

	must(b.Fulfill(ctx, w.buy("price_pack").Session))
	must(b.Fulfill(ctx, w.buy("price_pack").Session))
	check(b.Drain(ctx)) // An app has Run for this.
	// Output: POST /send with the key welcome:ann
}

func ExampleOperator_CatchUp() {
	ctx, w := context.Background(), newWorld()
	defer w.close()
	b := must(billing.New(postgres.New(w.pool), shopConfig(w)))

	w.buy("price_pack") // No endpoint hears of it.
	report := must(b.CatchUp(ctx, time.Now().Add(-24*time.Hour)))
	check(b.Drain(ctx))
	fmt.Println(report.Queued, "queued:", w.ann())
	// Output: 1 queued: 500 credits, features {}
}

func ExampleOperator_Audit() {
	ctx, w := context.Background(), newWorld()
	defer w.close()
	b := must(billing.New(postgres.New(w.pool), shopConfig(w)))
	pack := w.buy("price_pack")
	must(b.Fulfill(ctx, pack.Session))

	must(w.stripe.Refund(pack.Charge, 400)) // No endpoint hears of it.
	for _, d := range must(b.Audit(ctx, billing.AuditOptions{Repair: true})).Differences {
		fmt.Println(d.Problem, "for", d.Account+":", d.Stripe)
	}
	check(b.Drain(ctx))
	fmt.Println(w.ann())
	// Output:
	// stale for ann: paid 1000, refunded 400, disputed 0, lost 0
	// 300 credits, features {}
}
