package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/store"
	"github.com/tillproof/tillproof/postgres"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// TestStore runs every case on both drivers, directly and through PgBouncer.
func TestStore(t *testing.T) {
	for _, route := range []string{"direct", "pgbouncer"} {
		open := func(t *testing.T) (url string, admin *pgxpool.Pool) {
			url = pgtest.URL(t)
			admin = openPool(t, url)
			if route == "pgbouncer" {
				url = startPgBouncer(t, url) + "&default_query_exec_mode=exec"
			}
			return url, admin
		}
		t.Run(route+"/pgx", func(t *testing.T) {
			url, admin := open(t)
			testStore(t, postgres.New(openPool(t, url+"&pool_max_conns=10")), admin, func(tx pgx.Tx, query string, dest any) error {
				return tx.QueryRow(t.Context(), query).Scan(dest)
			})
		})
		t.Run(route+"/sql", func(t *testing.T) {
			url, admin := open(t)
			db, err := sql.Open("pgx", url)
			noError(t, err)
			defer db.Close()
			db.SetMaxIdleConns(16)
			testStore(t, postgres.NewSQL(db), admin, func(tx *sql.Tx, query string, dest any) error {
				return tx.QueryRowContext(t.Context(), query).Scan(dest)
			})
		})
	}
}

type fixture[Tx any] struct {
	*postgres.Store[Tx]
	admin *pgxpool.Pool
	query func(tx Tx, query string, dest any) error
}

func testStore[Tx any](t *testing.T, s *postgres.Store[Tx], admin *pgxpool.Pool, query func(Tx, string, any) error) {
	f := fixture[Tx]{s, admin, query}
	if !t.Run("migrate", f.testMigrate) {
		return
	}
	for name, test := range map[string]func(*testing.T){
		"intake":     f.testIntake,
		"claims":     f.testClaims,
		"model":      f.testModel,
		"contention": f.testContention,
		"settings":   f.testSettings,
		"once":       f.testOnce,
		"grants":     f.testGrants,
		"records":    f.testRecords,
		"outbox":     f.testOutbox,
	} {
		f.exec(t, `delete from tillproof.work`)
		t.Run(name, test)
	}
}

func openPool(t *testing.T, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(context.Background(), url)
	noError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func noError(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t failer, got, want T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(opts, cmpopts.EquateEmpty())...); diff != "" {
		t.Fatal("(-want +got)\n" + diff)
	}
}

func (f fixture[Tx]) exec(t failer, sql string, args ...any) {
	t.Helper()
	_, err := f.admin.Exec(context.Background(), sql, args...)
	noError(t, err)
}

var patient = store.TxOptions{Stall: time.Minute, Timeout: time.Minute}

func (f fixture[Tx]) inTx(fn func(Tx) error) error {
	return f.Commit(context.Background(), patient, func(tx Tx, _ []string) (store.Finish, error) { return store.Finish{}, fn(tx) })
}

func (f fixture[Tx]) signal(signals ...store.Signal) ([]store.Claim, error) {
	_, claims, err := f.Accept(context.Background(), store.Intake{Signals: signals, Lease: time.Hour, Patience: time.Minute})
	return claims, err
}

func concurrently(t *testing.T, n int, fn func(i int) error) {
	t.Helper()
	var g errgroup.Group
	for i := range n {
		g.Go(func() error { return fn(i) })
	}
	noError(t, g.Wait())
}

func (f fixture[Tx]) testMigrate(t *testing.T) {
	ctx := t.Context()
	if err := f.CheckSchema(ctx); !errors.Is(err, postgres.ErrNotMigrated) {
		t.Fatalf("an empty database gave %v", err)
	}
	concurrently(t, 4, func(int) error { return f.Migrate(ctx) })
	noError(t, f.CheckSchema(ctx))
}

func TestPrintedMigrationsCount(t *testing.T) {
	pool := openPool(t, pgtest.URL(t))
	s := postgres.New(pool)
	_, err := pool.Exec(t.Context(), postgres.Migrations()[0].SQL)
	noError(t, err)
	if err := s.CheckSchema(t.Context()); !errors.Is(err, postgres.ErrNotMigrated) {
		t.Fatalf("a schema that is behind gave %v", err)
	}
	noError(t, s.Migrate(t.Context()))
	noError(t, s.CheckSchema(t.Context()))
}

func TestAKeptTransactionIsClosed(t *testing.T) {
	f := fixture[pgx.Tx]{Store: postgres.New(openPool(t, pgtest.URL(t)))}
	noError(t, f.Migrate(t.Context()))
	var kept pgx.Tx
	noError(t, f.inTx(func(tx pgx.Tx) error {
		kept = tx
		return pgx.BeginFunc(t.Context(), tx, func(pgx.Tx) error { return nil }) // Savepoints work.
	}))
	if _, err := kept.Exec(t.Context(), "select 1"); !errors.Is(err, pgx.ErrTxClosed) {
		t.Errorf("got %v", err)
	}
}

const awkward = `'"\,{NULL} é`

func (f fixture[Tx]) testIntake(t *testing.T) {
	ctx := t.Context()
	subject := store.Subject{Kind: "customer", Key: awkward}
	large := []byte(strings.Repeat("\x00\xff\\", store.SmallPayload))
	in := store.Intake{
		Events: []store.Event{
			{ID: "large", Type: "t", Payload: large, Handled: true},
			{ID: awkward, Type: "NULL", Payload: []byte("small"), Handled: true, Claim: true},
		},
		Signals: []store.Signal{{Subject: subject, Cause: awkward, Claim: true}},
		Lease:   time.Hour, Patience: time.Minute, Durable: true, Delivered: true,
	}
	known, claims, err := f.Accept(ctx, in)
	noError(t, err)
	same(t, []int{len(known), len(claims)}, []int{0, 2})
	for _, c := range claims {
		noError(t, f.Finish(ctx, store.Finish{Claims: []store.Claim{c}, Settle: true}))
	}

	known, claims, err = f.Accept(ctx, in)
	noError(t, err)
	same(t, []int{len(known), len(claims)}, []int{2, 0})
	pending, err := f.Pending(ctx, awkward)
	noError(t, err)
	same(t, pending, nil)

	claims, err = f.Claim(ctx, []store.Room{{Kind: store.EventKind, Any: 9}}, true, time.Hour)
	noError(t, err)
	same(t, []int{len(claims), len(claims[0].Payload)}, []int{1, 0})
	for _, e := range in.Events {
		payload, err := f.Payload(ctx, e.ID)
		noError(t, err)
		same(t, string(payload), string(e.Payload))
	}

	noError(t, f.Heartbeat(ctx, "w", time.Hour))
	stats, err := f.Stats(ctx)
	noError(t, err)
	same(t, []int{stats.Pending, stats.Workers}, []int{1, 1})
	_, err = f.Prune(ctx, 0)
	noError(t, err)
	if payload, err := f.Payload(ctx, "large"); err != nil || payload == nil {
		t.Errorf("an unsettled event was pruned: %v", err)
	}
}

func (f fixture[Tx]) testClaims(t *testing.T) {
	for i, priority := range []int{2, 1, 2, 0, 1, 0} {
		_, err := f.signal(store.Signal{Subject: store.Subject{Kind: "k", Key: fmt.Sprint(i)}, Priority: priority})
		noError(t, err)
	}
	for _, step := range []struct {
		room store.Room
		want []string
	}{
		{store.Room{Kind: "other", Any: 9, Low: 9}, nil},
		{store.Room{Kind: "k", Any: 1, Low: 1}, []string{"3"}},
		{store.Room{Kind: "k", Any: 9, Low: 1}, []string{"5", "1"}},
		{store.Room{Kind: "k", Any: 9}, nil},
		{store.Room{Kind: "k", Any: 2, Low: 9}, []string{"4", "0"}},
	} {
		claims, err := f.Claim(t.Context(), []store.Room{step.room}, true, time.Hour)
		noError(t, err)
		var keys []string
		for _, c := range claims {
			keys = append(keys, c.Key)
		}
		same(t, keys, step.want, cmpopts.SortSlices(strings.Compare))
	}

	for i, force := range []bool{false, true} {
		job, wait, err := f.ClaimJob(t.Context(), "job", force, time.Hour)
		noError(t, err)
		same(t, []bool{job != nil, wait > time.Minute}, []bool{i == 0, i == 1})
	}
}

func (f fixture[Tx]) testSettings(t *testing.T) {
	const settings = `select current_setting('idle_in_transaction_session_timeout') || ' ' ||
		current_setting('lock_timeout') || ' ' || current_setting('statement_timeout') || ' ' || current_setting('enable_seqscan')`
	var got string
	err := f.Commit(t.Context(), store.TxOptions{Stall: time.Minute, Timeout: time.Hour}, func(tx Tx, _ []string) (store.Finish, error) {
		return store.Finish{}, f.query(tx, settings, &got)
	})
	noError(t, err)
	same(t, got, "1min 1min 1h on")
}

func (f fixture[Tx]) testOnce(t *testing.T) {
	var firsts atomic.Int32
	concurrently(t, 8, func(i int) error {
		opts := patient
		opts.Keys = []string{"a", awkward, "a"}[i%2:]
		return f.Commit(t.Context(), opts, func(tx Tx, first []string) (store.Finish, error) {
			more, err := f.Once(t.Context(), tx, "z")
			firsts.Add(int32(len(first) + len(more)))
			return store.Finish{}, err
		})
	})
	same(t, firsts.Load(), 3)
}

func (f fixture[Tx]) testGrants(t *testing.T) {
	ctx := t.Context()
	var balance atomic.Int64
	grant := func(payment string, full, percent int64) error {
		return f.inTx(func(tx Tx) error {
			g := store.Grant{Payment: payment, Name: "credits", Account: "a", Full: full}
			delta, err := f.Grant(ctx, tx, g, func(full int64) int64 { return full * percent / 100 })
			balance.Add(delta)
			return err
		})
	}
	concurrently(t, 8, func(int) error { return grant("cs_1", 500, 100) })
	same(t, balance.Load(), 500)
	// The price list has changed since, which must not matter to a refund.
	concurrently(t, 8, func(int) error { return grant("cs_1", 9000, 40) })
	same(t, balance.Load(), 200)

	imported := []store.Grant{{Payment: "cs_1", Name: "credits"}, {Payment: "cs_2", Name: "credits", Account: "b", Full: 70, Kept: 70}}
	noError(t, f.inTx(func(tx Tx) error {
		added, err := f.ImportGrants(ctx, tx, imported)
		same(t, added, 1)
		return err
	}))
	noError(t, grant("cs_2", 500, 100))
	same(t, balance.Load(), 200)
	noError(t, grant("cs_1", 999, 100))
	same(t, balance.Load(), 500) // The first full amount stands.
}

func (f fixture[Tx]) testRecords(t *testing.T) {
	ctx := t.Context()
	record := func(key, account, value string) store.Record {
		return store.Record{Subject: store.Subject{Kind: "k", Key: key}, Customer: "cus_" + key, Account: account, Value: []byte(value)}
	}
	a, b, c := record("a", "1", `{"text": "\u0000"}`), record("b", "1", `[]`), record("c", "", `7`)
	noError(t, f.inTx(func(tx Tx) error {
		noError(t, f.Put(ctx, tx, record("a", "old", `0`), b))
		noError(t, f.Put(ctx, tx, a))
		added, err := f.PutNew(ctx, tx, record("b", "late", `0`), c)
		same(t, added, 1)
		return err
	}))
	for _, step := range []struct {
		query store.RecordQuery
		want  []store.Record
	}{
		{store.RecordQuery{Kind: "k"}, []store.Record{a, b, c}},
		{store.RecordQuery{Kind: "other"}, nil},
		{store.RecordQuery{Kind: "k", Keys: []string{}}, nil},
		{store.RecordQuery{Kind: "k", Keys: []string{"c", "x"}}, []store.Record{c}},
		{store.RecordQuery{Kind: "k", Account: "1"}, []store.Record{a, b}},
		{store.RecordQuery{Kind: "k", Customer: "cus_b"}, []store.Record{b}},
		{store.RecordQuery{Kind: "k", After: "a", Limit: 1}, []store.Record{b}},
	} {
		got, err := f.Records(ctx, step.query)
		noError(t, err)
		same(t, got, step.want, cmpopts.IgnoreFields(store.Record{}, "Updated"))
	}

	// Under Lock, a read and a write lose no update.
	concurrently(t, 8, func(int) error {
		return f.inTx(func(tx Tx) error {
			if err := f.Lock(ctx, tx, "account"); err != nil {
				return err
			}
			got, err := f.RecordsIn(ctx, tx, store.RecordQuery{Kind: "k", Keys: []string{"c"}})
			if err != nil {
				return err
			}
			return f.Put(ctx, tx, record("c", "", string(got[0].Value)+"7"))
		})
	})
	got, err := f.Records(ctx, store.RecordQuery{Kind: "k", Keys: []string{"c"}})
	noError(t, err)
	same(t, string(got[0].Value), "777777777")
}

func (f fixture[Tx]) testOutbox(t *testing.T) {
	ctx := t.Context()
	first := store.Message{Topic: "t", Key: awkward, Body: []byte("\x00first"), Customer: "cus_1"}
	enqueue := func(m store.Message) { noError(t, f.inTx(func(tx Tx) error { return f.Enqueue(ctx, tx, m, "evt_1") })) }
	read := func(key string) store.Message {
		m, _, err := f.BeginSend(ctx, "t", key)
		noError(t, err)
		return m
	}
	claim := func() []store.Claim {
		claims, err := f.Claim(ctx, []store.Room{{Kind: store.MessageKind + "t", Any: 9}}, true, time.Hour)
		noError(t, err)
		return claims
	}
	enqueue(first)
	enqueue(store.Message{Topic: "t", Key: awkward, Body: []byte("second")})
	same(t, read(awkward), first)
	noError(t, f.Finish(ctx, store.Finish{Claims: claim(), Settle: true}))

	enqueue(store.Message{Topic: "t", Key: "empty"})
	f.exec(t, `update tillproof.messages set created_at = now() - interval '2h'`)
	_, err := f.Prune(ctx, time.Hour)
	noError(t, err)
	same(t, []bool{read(awkward).Body == nil, read("empty").Body == nil}, []bool{true, false})
	enqueue(first)
	same(t, len(claim()), 1)
}
