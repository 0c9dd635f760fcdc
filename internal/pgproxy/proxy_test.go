package pgproxy_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tillproof/tillproof/internal/pgproxy"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A rig is a proxy before a database with one table, notes.
type rig struct {
	*pgproxy.Proxy
	t      testing.TB
	direct *pgx.Conn
	closed chan uint32

	mu    sync.Mutex
	trips []string
}

type hook = func(*pgproxy.Trip) pgproxy.Fault

// on applies to trips whose SQL or values contain word.
func on(word string, fault pgproxy.Fault, first ...func()) hook {
	return func(trip *pgproxy.Trip) pgproxy.Fault {
		if !strings.Contains(fmt.Sprintf("%s %s", trip.SQL, trip.Params), word) {
			return pgproxy.NoFault
		}
		for _, f := range first {
			f()
		}
		return fault
	}
}

func pass(*pgproxy.Trip) pgproxy.Fault { return pgproxy.NoFault }

func newRig(t testing.TB, before, after hook) *rig {
	t.Helper()
	url := pgtest.URL(t)
	r := &rig{t: t, direct: connect(t, url), closed: make(chan uint32, 100)}
	exec(t, r.direct, "create table notes (note text unique deferrable initially deferred)")
	var open sync.Map
	var err error
	r.Proxy, err = pgproxy.Listen("127.0.0.1:0", url, pgproxy.Hooks{
		Before: func(trip *pgproxy.Trip) pgproxy.Fault {
			if _, overlaps := open.Swap(trip.PID, trip); overlaps {
				t.Errorf("Before for %q came ahead of the last After", trip.SQL)
			}
			return before(trip)
		},
		After: func(trip *pgproxy.Trip) pgproxy.Fault {
			if was, _ := open.LoadAndDelete(trip.PID); was != trip {
				t.Errorf("After for %q had no Before", trip.SQL)
			}
			r.mu.Lock()
			r.trips = append(r.trips, describe(trip))
			r.mu.Unlock()
			return after(trip)
		},
		Closed: func(pid uint32) { r.closed <- pid },
	})
	check(t, err)
	t.Cleanup(r.Close)
	return r
}

func describe(trip *pgproxy.Trip) string {
	words := []string{strings.Join(trip.SQL, " | ")}
	add := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	add(len(trip.Params) > 0, fmt.Sprintf("%.20q", trip.Params[:min(len(trip.Params), 5)]))
	add(trip.InTx, "in-tx")
	add(true, "->")
	add(len(trip.Rows) > 0, fmt.Sprintf("%.20q", trip.Rows[:min(len(trip.Rows), 5)]))
	add(trip.Err != "", fmt.Sprintf("%.5s", trip.Err))
	add(trip.StillInTx, "in-tx")
	add(trip.Committed, "committed")
	add(trip.Lost, "lost")
	return strings.Join(words, " ")
}

func (r *rig) wantTrips(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if diff := cmp.Diff(want, r.trips); diff != "" {
		r.t.Errorf("trips (-want +got):\n%s", diff)
	}
	r.trips = nil
}

func (r *rig) wantNotes(want ...string) {
	r.t.Helper()
	rows, _ := r.direct.Query(r.t.Context(), "select note from notes order by 1")
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || !slices.Equal(got, want) {
		r.t.Errorf("notes = %q, %v; want %q", got, err, want)
	}
}

// await polls the database until condition holds.
func (r *rig) await(condition string, args ...any) {
	for met := false; !met; time.Sleep(2 * time.Millisecond) {
		if err := r.direct.QueryRow(r.t.Context(), "select "+condition, args...).Scan(&met); err != nil {
			r.t.Error(err)
			return
		}
	}
}

func (r *rig) awaitExit(pid uint32) {
	r.await("not exists (select from pg_stat_activity where pid = $1)", pid)
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func exec(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	check(t, try(conn, sql, args...))
}

func try(conn *pgx.Conn, sql string, args ...any) error {
	_, err := conn.Exec(context.Background(), sql, args...)
	return err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code string) {
	t.Helper()
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != code {
		t.Fatalf("err = %v, want SQLSTATE %s", err, code)
	}
}

const (
	insert   = "insert into notes values ($1)"
	injected = "57014"
)

func TestTripsFollowTransactions(t *testing.T) {
	r := newRig(t, pass, pass)
	conn := connect(t, r.URL())
	exec(t, conn, insert, "a")
	exec(t, conn, "begin")
	exec(t, conn, insert, "b")
	exec(t, conn, "savepoint s")
	wantCode(t, try(conn, "select 1/0"), "22012")
	exec(t, conn, "rollback to s")
	exec(t, conn, "commit; begin")
	exec(t, conn, insert, "a")
	wantCode(t, try(conn, "commit"), "23505")
	wantCode(t, try(conn, insert, "a"), "23505")
	wantCode(t, try(conn, "begin; select 1/0"), "22012")
	exec(t, conn, "commit")
	exec(t, conn, "select 'x', null")
	exec(t, conn, "-- ping")
	r.wantTrips(
		insert+` ["a"] -> committed`,
		"begin -> in-tx",
		insert+` ["b"] in-tx -> in-tx`,
		"savepoint s in-tx -> in-tx",
		"select 1/0 in-tx -> 22012 in-tx",
		"rollback to s in-tx -> in-tx",
		"commit; begin in-tx -> in-tx committed",
		insert+` ["a"] in-tx -> in-tx`,
		"commit in-tx -> 23505",
		insert+` ["a"] -> 23505`,
		"begin; select 1/0 -> 22012 in-tx",
		"commit in-tx ->",
		`select 'x', null -> ["x" ""] committed`,
		"-- ping ->",
	)
	if got := r.PIDs(); !slices.Equal(got, []uint32{conn.PgConn().PID()}) {
		t.Errorf("PIDs = %v", got)
	}
	conn.Close(t.Context())
	if pid := <-r.closed; pid != conn.PgConn().PID() || len(r.PIDs()) > 0 {
		t.Errorf("closed %d, leaving %v", pid, r.PIDs())
	}
}

func TestCut(t *testing.T) {
	r := newRig(t, on("unsent", pgproxy.Cut), on("unanswered", pgproxy.Cut))
	for _, note := range []string{"unsent", "unanswered"} {
		conn := connect(t, r.URL())
		if try(conn, insert, note) == nil {
			t.Errorf("%s: no error", note)
		}
		r.awaitExit(<-r.closed)
	}
	r.wantNotes("unanswered")
	r.wantTrips(insert+` ["unsent"] -> lost`, insert+` ["unanswered"] -> committed`)
}

func TestRaise(t *testing.T) {
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t, on("doomed", pgproxy.Raise), pass)
			conn := connect(t, r.URL()+"&default_query_exec_mode="+mode)
			run := func(sql string, args ...any) error { // Unlike Exec, Query keeps to the mode.
				rows, _ := conn.Query(t.Context(), sql, args...)
				rows.Close()
				return rows.Err()
			}
			fails := func(status byte, sql string, args ...any) {
				t.Helper()
				wantCode(t, run(sql, args...), injected)
				if got := conn.PgConn().TxStatus(); got != status {
					t.Fatalf("status after %s = %c, want %c", sql, got, status)
				}
			}
			fails('I', insert, "doomed")
			fails('I', "begin -- doomed")
			for _, end := range []string{"/* doomed */ COMMIT", "end; -- doomed", "rollback -- doomed"} {
				check(t, run("begin"))
				check(t, run(insert, "undone"))
				fails('I', end)
			}
			check(t, run("begin"))
			check(t, run("savepoint s"))
			for range 2 {
				fails('E', insert, "doomed")
				wantCode(t, run(insert, "aborted"), "25P02")
				check(t, run("rollback to s"))
			}
			fails('E', "rollback to s -- doomed")
			check(t, run("rollback to s"))
			check(t, run(insert, "kept"))
			check(t, run("commit"))
			r.wantNotes("kept")
			var left int
			check(t, conn.QueryRow(t.Context(), "select count(*) from pg_prepared_statements where name like 'tillproof%'").Scan(&left))
			if left > 0 {
				t.Errorf("%d statements of ours are left", left)
			}
		})
	}
}

func TestHoldStopsOneConnection(t *testing.T) {
	held, release := make(chan struct{}), make(chan struct{})
	r := newRig(t, pass, on("held", pgproxy.NoFault, func() { close(held); <-release }))
	first, done := connect(t, r.URL()), make(chan error)
	go func() { done <- try(first, insert, "held") }()
	<-held
	exec(t, connect(t, r.URL()), insert, "other")
	r.wantNotes("held", "other")
	select {
	case <-done:
		t.Fatal("the reply got through the hold")
	default:
	}
	close(release)
	check(t, <-done)
}

func TestDeathDuringHoldFreesLocks(t *testing.T) {
	held, release := make(chan struct{}), make(chan struct{})
	r := newRig(t, on("commit", pgproxy.NoFault, func() { close(held); <-release }), pass)
	conn := connect(t, r.URL())
	exec(t, conn, "begin; insert into notes values ('orphan'); select pg_advisory_lock(1)")
	done := make(chan error)
	go func() { done <- try(conn, "commit") }()
	<-held
	conn.PgConn().Conn().Close()
	<-done
	exec(t, r.direct, "select pg_advisory_lock(1)")
	close(release)
	<-r.closed
	r.wantNotes()
	r.wantTrips(`begin; insert into notes values ('orphan'); select pg_advisory_lock(1) -> [""] in-tx`, "commit in-tx -> lost")
}

func TestServerEndsSessionDuringHold(t *testing.T) {
	var r *rig
	outlast := on("held", pgproxy.NoFault, func() { r.awaitExit(r.PIDs()[0]) })

	r = newRig(t, pass, outlast)
	conn := connect(t, r.URL())
	exec(t, conn, "begin; set idle_in_transaction_session_timeout = 1 -- held")
	_, err := conn.WaitForNotification(t.Context())
	wantCode(t, err, "25P03")

	r = newRig(t, on("held", pgproxy.NoFault, func() {
		exec(t, r.direct, "select pg_terminate_backend($1)", r.PIDs()[0])
		r.awaitExit(r.PIDs()[0])
	}), pass)
	wantCode(t, try(connect(t, r.URL()), "select 'held'"), "57P01")
	r.wantTrips("select 'held' -> 57P01 lost")
}

func TestNotificationsAndNoticesPass(t *testing.T) {
	r := newRig(t, pass, pass)
	config, err := pgx.ParseConfig(r.URL())
	check(t, err)
	var notice string
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notice = n.Message }
	conn, err := pgx.ConnectConfig(t.Context(), config)
	check(t, err)
	defer conn.Close(t.Context())
	exec(t, conn, "listen news; do $$begin raise notice 'hello'; end$$")
	exec(t, r.direct, "notify news, 'extra'")
	n, err := conn.WaitForNotification(t.Context())
	if err != nil || n.Payload != "extra" || notice != "hello" {
		t.Errorf("notification %v, %v; notice %q", n, err, notice)
	}
}

func TestCancelRequest(t *testing.T) {
	r := newRig(t, pass, pass)
	conn, done := connect(t, r.URL()), make(chan error)
	go func() { done <- try(conn, "select pg_sleep(3600)") }()
	r.await("exists (select from pg_stat_activity where pid = $1 and wait_event = 'PgSleep')", conn.PgConn().PID())
	check(t, conn.PgConn().CancelRequest(t.Context()))
	wantCode(t, <-done, "57014")
}

func TestCopy(t *testing.T) {
	r := newRig(t, on("doomed", pgproxy.Raise), pass)
	conn := connect(t, r.URL()).PgConn()
	copyIn := func(sql, data string) error {
		_, err := conn.CopyFrom(t.Context(), strings.NewReader(data), sql)
		return err
	}
	const from = "copy notes from stdin"
	check(t, copyIn(from, "a\nb\n"))
	wantCode(t, copyIn(from+" -- doomed", "c\n"), injected)
	var out bytes.Buffer
	_, err := conn.CopyTo(t.Context(), &out, "copy notes to stdout")
	if err != nil || out.String() != "a\nb\n" {
		t.Errorf("copied out %q, %v", &out, err)
	}
	r.wantTrips(from+` ["a\nb\n"] -> committed`, from+" -- doomed -> 57014", `copy notes to stdout -> ["a\n" "b\n"] committed`)

	wantCode(t, copyIn(from, "too\tmany\n"+strings.Repeat("more\n", 1<<20)), "22P04")
	check(t, copyIn(from, "c\n"))
	r.wantNotes("a", "b", "c")
}

func TestLargeTrafficInBoundedMemory(t *testing.T) {
	var live uint64
	r := newRig(t, pass, on("generate_series", pgproxy.NoFault, func() {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		live = stats.HeapAlloc
	}))
	conn := connect(t, r.URL())
	tag, err := conn.PgConn().CopyTo(t.Context(), io.Discard, "copy (select repeat('x', 10000) from generate_series(1, 10000)) to stdout")
	if err != nil || tag.RowsAffected() != 10000 || live > 40<<20 {
		t.Errorf("100 MB out: %v, %v, with %d MB in use", tag, err, live>>20)
	}

	// Both directions are full at once, and the request is too long for one trip.
	var batch pgx.Batch
	value := strings.Repeat("x", 100_000)
	for range 200 {
		batch.Queue("select $1::text", value).QueryRow(func(row pgx.Row) error {
			var got string
			if err := row.Scan(&got); err != nil || got != value {
				return fmt.Errorf("got %d bytes back: %w", len(got), err)
			}
			return nil
		})
	}
	check(t, conn.SendBatch(t.Context(), &batch).Close())
}

func BenchmarkRoundTrip(b *testing.B) {
	direct := pgtest.URL(b)
	proxy, err := pgproxy.Listen("127.0.0.1:0", direct, pgproxy.Hooks{})
	check(b, err)
	defer proxy.Close()
	for name, url := range map[string]string{"direct": direct, "proxied": proxy.URL()} {
		b.Run(name, func(b *testing.B) {
			conn := connect(b, url)
			for b.Loop() {
				exec(b, conn, "select $1::int", 1)
			}
		})
	}
}
