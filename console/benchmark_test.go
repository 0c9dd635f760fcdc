package console_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/console"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/postgres"
)

// A month of a busy shop: a million events of 50,000 customers, one of whom has
// 2,000, with 5,000 items pending and 1,000 parked. A stored payload takes about
// 800 bytes, as a compressed one does.
const fill = `
	insert into tillproof.events
	select 'evt_' || md5(i::text),
		case when i % 100000 = 1 then 'charge.dispute.created'
			else (array['invoice.paid', 'customer.subscription.updated', 'checkout.session.completed', 'charge.refunded'])[i % 4 + 1] end,
		'in_' || i / 4, 'cus_' || case when i % 500 = 0 then 'big' else (i / 4 % 50000)::text end, at, at, true,
		convert_to('{"object": "event", "livemode": false, "note": "' || repeat(md5(i::text), 24) || '"}', 'utf8')
	from generate_series(1, 1000000) i, lateral (select now() - (1000000 - i) * interval '2.5s' as at) t;

	insert into tillproof.signals
	select id, 'payment', object, 1, received_at from tillproof.events;
	insert into tillproof.records (kind, key, customer, account, value)
	select 'payment', 'in_' || i, 'cus_' || case when i % 125 = 0 then 'big' else (i % 50000)::text end, 'user' || i % 50000, '{"amount": 2000}'
	from generate_series(0, 250000) i;
	insert into tillproof.grants select key, 'credits', account, 100, 100 from tillproof.records;
	insert into tillproof.messages (topic, key, origin, body) select 'receipt', 'receipt:' || key, key, '{}' from tillproof.records;
	insert into tillproof.attempts (kind, key, outcome, error)
	select 'payment', 'in_' || 250000 - i % 20000, 'retry', 'timeout' from generate_series(1, 100000) i;
	insert into tillproof.work (kind, key, parked, since, error)
	select 'payment', 'in_' || 250000 - i, i % 6 = 0, now() - i * interval '10s', 'timeout' from generate_series(1, 6000) i;
	insert into tillproof.samples select now() - i * interval '1m', i % 90, '1s' from generate_series(1, 8 * 1440) i;
	analyze`

// BenchmarkMillionEvents times what an operator waits for. Beside the mean it
// reports the slowest call, which is usually the first.
func BenchmarkMillionEvents(b *testing.B) {
	pool, err := pgxpool.New(b.Context(), pgtest.URL(b))
	if err != nil {
		b.Fatal(err)
	}
	defer pool.Close()
	store := postgres.New(pool)
	if err := store.Migrate(b.Context()); err != nil {
		b.Fatal(err)
	}
	if _, err := pool.Exec(b.Context(), fill); err != nil {
		b.Fatal(err)
	}
	desk := store.Triage()

	run := func(name string, fn func() error) {
		b.Run(name, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				if err := fn(); err != nil {
					b.Fatal(err)
				}
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "mean-ms")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
	run("status", func() error { _, err := desk.Status(b.Context()); return err })
	const event = "evt_c4ca4238a0b923820dcc509a6f75849b" // the oldest
	for _, id := range []string{"cus_49990", "in_249994", event, "cus_big"} {
		run("why/"+id, func() error { _, err := desk.Why(b.Context(), id); return err })
	}

	handler := console.New(desk, console.Config{Authorize: allow(console.Write)})
	for _, page := range []string{
		"?span=day", "?span=week", "queue", "queue?state=pending&offset=4000", "doctor",
		"events", "events?state=parked", "events?state=pending", "events?state=settled", "events?until=20d",
		"events?type=charge.dispute.created", "events?type=charge.*&until=20d", "events?for=cus_big",
		"event?id=" + event, "why?id=cus_49990", "why?id=cus_big",
	} {
		run("page/"+page, func() error {
			reply := httptest.NewRecorder()
			if handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/"+page, nil)); reply.Code != http.StatusOK {
				return errors.New(reply.Body.String())
			}
			return nil
		})
	}
}
