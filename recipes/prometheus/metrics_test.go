package prometheus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/recipes/prometheus"
	"github.com/tillproof/tillproof/stripesim"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func scrape(metrics http.Handler) string {
	reply := httptest.NewRecorder()
	metrics.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

var rule = regexp.MustCompile(`alert: Tillproof(\w+)\s+expr: max\((\w+)\) > (\d+)(?: or absent\((\w+)\))?\s*\n`)

// firing applies alerts.yml to one scrape.
func firing(metrics http.Handler) (alerts []string) {
	page := scrape(metrics)
	for _, r := range rule.FindAllStringSubmatch(string(must(os.ReadFile("alerts.yml"))), -1) {
		name, series, limit, absent := r[1], r[2], must(strconv.ParseFloat(r[3], 64)), r[4]
		sample := regexp.MustCompile(`(?m)^` + series + `\{.*\} (\S+)$`).FindStringSubmatch(page)
		if sample == nil && absent == series || sample != nil && must(strconv.ParseFloat(sample[1], 64)) > limit {
			alerts = append(alerts, name)
		}
	}
	return alerts
}

func TestEachAlertFiresOnItsFault(t *testing.T) {
	ctx := t.Context()
	provider, metrics, err := prometheus.Metrics()
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Shutdown(ctx) //nolint:errcheck // The test is over.
	pool := must(pgxpool.New(ctx, pgtest.URL(t)))
	defer pool.Close()
	store := postgres.New(pool)
	if err := store.Migrate(ctx); err != nil {
		t.Fatal(err)
	}
	rt := must(tillproof.New(store, tillproof.Config{
		Secrets: []string{"whsec_test"}, Mode: tillproof.TestMode, MeterProvider: provider, Logger: slog.New(slog.DiscardHandler),
	}))
	rt.Outbox("mail", tillproof.Sender{Send: func(context.Context, tillproof.Message) error { return nil }})
	rt.On("done", func(context.Context, pgx.Tx, tillproof.Event) error { return nil })
	rt.On("retry", func(context.Context, pgx.Tx, tillproof.Event) error { return errors.New("not now") })
	rt.On("park", func(context.Context, pgx.Tx, tillproof.Event) error { return tillproof.Permanent(errors.New("never")) })
	rt.On("mail", func(ctx context.Context, tx pgx.Tx, _ tillproof.Event) error {
		return rt.Enqueue(ctx, tx, tillproof.Message{Topic: "mail", Key: "welcome"})
	})
	deliver := func(eventType string) {
		body := fmt.Appendf(nil, `{"id": "evt_%s", "object": "event", "type": %[1]q, "created": 1, "livemode": false, "data": {"object": {}}}`, eventType)
		req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		req.Header.Set("Stripe-Signature", stripesim.Sign(body, time.Now(), "whsec_test"))
		rt.ServeHTTP(httptest.NewRecorder(), req)
	}
	expect := func(when string, want ...string) {
		t.Helper()
		if got := firing(metrics); !slices.Equal(got, want) {
			t.Errorf("%s: %v fire, want %v", when, got, want)
		}
	}

	expect("before any webhook", "IsSilent")
	deliver("done")
	deliver("retry")
	deliver("mail")
	expect("while all is fresh")
	must(pool.Exec(ctx, `update tillproof.work set since = now() - interval '16m' where kind = 'event'`))
	expect("with a late event", "WorkIsLate")
	deliver("park")
	expect("and a parked one", "WorkIsLate", "WorkIsParked")
	must(pool.Exec(ctx, `update tillproof.work set since = now() - interval '16m'`))
	expect("and a late message", "WorkIsLate", "WorkIsParked", "OutboxIsLate")
	must(pool.Exec(ctx, `delete from tillproof.work; update tillproof.events set received_at = now() - interval '7h'`))
	expect("after a quiet night", "IsSilent")

	var exported []string
	for _, m := range regexp.MustCompile(`# TYPE (tillproof_\w+)`).FindAllStringSubmatch(scrape(metrics), -1) {
		exported = append(exported, m[1])
	}
	var documented []string
	for _, m := range regexp.MustCompile("\\| `(tillproof_\\w+)`").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/telemetry.md"))), -1) {
		documented = append(documented, m[1])
	}
	if slices.Sort(documented); !slices.Equal(exported, documented) {
		t.Errorf("exported:\n%s\ndocumented:\n%s", strings.Join(exported, "\n"), strings.Join(documented, "\n"))
	}

	must(pool.Exec(ctx, `update tillproof.events set received_at = now()`))
	pool.Close()
	expect("with the database down", "IsSilent")
}
