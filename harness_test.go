package tillproof_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/postgres"
)

const secret = "whsec_test"

type (
	runtime = tillproof.Runtime[pgx.Tx]
	work    = tillproof.Work[pgx.Tx]
)

func TestMain(m *testing.M) {
	if url := os.Getenv(victimDatabase); url != "" {
		victim(url)
	}
	code := pgtest.Run(m)
	closeExampleServer()
	os.Exit(code)
}

// A shop is a migrated database with a table of effects. Each of its runtimes
// stands for a replica.
type shop struct {
	*testing.T
	url  string
	pool *pgxpool.Pool
	log  lockedBuffer
}

func newShop(t *testing.T) *shop { return openShop(t, pgtest.URL(t)) }

func openShop(t *testing.T, url string) *shop {
	t.Helper()
	s := &shop{T: t, url: url}
	s.pool = s.connect(nil)
	s.must(postgres.New(s.pool).Migrate(t.Context()))
	s.exec(`create table effects (name text not null, tx bigint not null default txid_current())`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *shop) connect(change func(*pgxpool.Config)) *pgxpool.Pool {
	s.Helper()
	cfg, err := pgxpool.ParseConfig(s.url + "&pool_max_conns=8")
	s.must(err)
	if change != nil {
		change(cfg)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	s.must(err)
	s.Cleanup(pool.Close)
	return pool
}

// config fills in times that a slow machine cannot reach by accident.
func (s *shop) config(cfg tillproof.Config) tillproof.Config {
	cfg.Mode = cmp.Or(cfg.Mode, tillproof.TestMode)
	if cfg.Secrets == nil {
		cfg.Secrets = []string{secret}
	}
	cfg.Lease = cmp.Or(cfg.Lease, time.Minute)
	cfg.Wait = cmp.Or(cfg.Wait, time.Minute)
	cfg.Poll = cmp.Or(cfg.Poll, 10*time.Millisecond)
	cfg.Backoff = cmp.Or(cfg.Backoff, time.Hour)
	cfg.Logger = slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return cfg
}

func (s *shop) runtime(cfg tillproof.Config) *runtime { return s.runtimeOn(postgres.New(s.pool), cfg) }

func (s *shop) runtimeOn(store tillproof.Store[pgx.Tx], cfg tillproof.Config) *runtime {
	s.Helper()
	rt, err := tillproof.New(store, s.config(cfg))
	s.must(err)
	return rt
}

func tuned(t tillproof.Tuning) tillproof.Config { return tillproof.Config{Tuning: t} }

// run starts rt's worker. The result stops it and waits.
func (s *shop) run(rt interface{ Run(context.Context) error }) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := async(func() error { return rt.Run(ctx) })
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(stop)
	return stop
}

func (s *shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) exec(sql string, args ...any) {
	s.Helper()
	_, err := s.pool.Exec(s.Context(), sql, args...)
	s.must(err)
}

// count counts the rows of "select from " + from.
func (s *shop) count(from string, args ...any) (n int) {
	s.Helper()
	s.must(s.pool.QueryRow(s.Context(), "select count(*) from "+from, args...).Scan(&n))
	return n
}

func (s *shop) want(n int, from string, args ...any) {
	s.Helper()
	if got := s.count(from, args...); got != n {
		s.Fatalf("%s has %d rows, want %d", from, got, n)
	}
}

func (s *shop) await(n int, from string) {
	s.Helper()
	s.eventually(fmt.Sprintf("%s has %d rows", from, n), func() bool { return s.count(from) == n })
}

func (s *shop) eventually(what string, ok func() bool) {
	s.Helper()
	for started := time.Now(); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Since(started) > time.Minute {
			s.Fatal("never came true: " + what)
		}
	}
}

const queue = "tillproof.work where kind <> 'job'"

// expire ends every lease and backoff, as the passing of time would.
func (s *shop) expire() { s.exec(`update tillproof.work set run_at = now() where kind <> 'job'`) }

func (s *shop) deliver(h http.Handler, body []byte, status int) {
	s.Helper()
	if got := post(h, body); got.Code != status {
		s.Fatalf("got %d %q, want %d", got.Code, got.Body, status)
	}
}

func effect(ctx context.Context, tx pgx.Tx, name string) error {
	_, err := tx.Exec(ctx, `insert into effects (name) values ($1)`, name)
	return err
}

func recordEvent(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
	return effect(ctx, tx, e.ID)
}

func commitEffect(ctx context.Context, w *work, name string) error {
	return w.Commit(ctx, func(ctx context.Context, tx pgx.Tx) error { return effect(ctx, tx, name) })
}

func byObject(e tillproof.Event) string { return e.ObjectID }

func signal(kind, key string) tillproof.Signal {
	return tillproof.Signal{Subject: tillproof.Subject{Kind: kind, Key: key}}
}

func toCustomer(e tillproof.Event) []tillproof.Signal {
	return []tillproof.Signal{signal("customer", e.Customer)}
}

// paid is an event of the type "paid" on an object of its own.
func paid(id string) []byte { return event(id, "paid", "in_"+id, "cus_1") }

func event(id, eventType, object, customer string) []byte {
	return fmt.Appendf(nil, `{"id":%q,"object":"event","type":%q,"created":1700000000,"livemode":false,
		"data":{"object":{"id":%q,"object":"invoice","customer":%q}}}`, id, eventType, object, customer)
}

func sign(body []byte, secret string, at time.Time) string {
	return webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret, Timestamp: at}).Header
}

func post(h http.Handler, body []byte) *httptest.ResponseRecorder {
	return postSigned(h, body, sign(body, secret, time.Now()))
}

func postSigned(h http.Handler, body []byte, signature string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	req.Header.Set("Stripe-Signature", signature)
	rec := httptest.NewRecorder()
	h.ServeHTTP(rec, req)
	return rec
}

func postAsync(h http.Handler, body []byte) <-chan int {
	return async(func() int { return post(h, body).Code })
}

func (s *shop) answered(status <-chan int, want int) {
	s.Helper()
	if got := <-status; got != want {
		s.Fatalf("got %d, want %d", got, want)
	}
}

func async[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}

// A gate stops those who pass it until it is opened.
type gate struct {
	reached chan struct{}
	opened  chan struct{}
	open    func()
}

func (s *shop) gate() *gate {
	g := &gate{reached: make(chan struct{}, 1000), opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(s.Context(), g.open)
	return g
}

func (g *gate) pass() {
	g.reached <- struct{}{}
	<-g.opened
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
