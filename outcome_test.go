package tillproof_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

func TestOutcomes(t *testing.T) {
	s := newShop(t)
	trouble := errors.New("trouble \x00\xff")
	for name, c := range map[string]struct {
		end     func(context.Context, pgx.Tx) error
		status  int
		outcome string
		work    string
	}{
		"ignored":   {func(context.Context, pgx.Tx) error { return fmt.Errorf("why: %w", tillproof.ErrIgnored) }, 200, "ignored", ""},
		"failed":    {func(context.Context, pgx.Tx) error { return trouble }, 503, "retry", "attempts = 1 and run_at > now() + interval '40 min'"},
		"later":     {func(context.Context, pgx.Tx) error { return tillproof.Later(trouble, 9*time.Hour) }, 503, "retry", "attempts = 0 and run_at > now() + interval '8h'"},
		"permanent": {func(context.Context, pgx.Tx) error { return tillproof.Permanent(trouble) }, 503, "parked", "parked"},
		"panic":     {func(context.Context, pgx.Tx) error { panic("boom") }, 503, "retry", "error = 'panic: boom'"},
		"commit":    {func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) }, 503, "parked", "error like '%must not commit%'"},
		"swallowed": {func(ctx context.Context, tx pgx.Tx) error { _, _ = tx.Exec(ctx, "select 1/0"); return nil }, 503, "retry", "error like '%aborted%'"},
	} {
		rt := s.runtime(tillproof.Config{})
		rt.OnOnce("paid", byObject, func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
			return errors.Join(recordEvent(ctx, tx, e), c.end(ctx, tx))
		})
		s.deliver(rt, paid(name), c.status)
		s.want(1, "tillproof.attempts where key = $1 and outcome = $2", name, c.outcome)
		if c.work == "" {
			s.want(0, queue+" and key = $1", name)
		} else {
			s.want(1, queue+" and key = $1 and token is null and "+c.work, name)
		}
	}
	s.want(0, "effects")
	s.want(0, "tillproof.keys")
}

func TestAHandlerThatExitsItsGoroutineFails(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
		return w.Commit(ctx, func(context.Context, pgx.Tx) error { goruntime.Goexit(); return nil })
	})
	s.deliver(rt, changed("evt_1"), 503)
	s.want(1, queue+" and token is null and error like '%exited'")
}

func TestAHandlerThatCommitsThroughDatabaseSQLIsNotRunAgain(t *testing.T) {
	s := newShop(t)
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	rt, err := tillproof.New(postgres.NewSQL(db), s.config(tillproof.Config{}))
	s.must(err)
	rt.On("paid", func(ctx context.Context, tx *sql.Tx, e tillproof.Event) error {
		if _, err := tx.ExecContext(ctx, `insert into effects (name) values ($1)`, e.ID); err != nil || e.ID == "evt_good" {
			return err
		}
		return tx.Commit()
	})
	s.deliver(rt, paid("evt_good"), 200)
	s.deliver(rt, paid("evt_bad"), 503)
	s.deliver(rt, paid("evt_bad"), 503)
	s.want(2, "effects")
	s.want(1, queue+" and parked")
}

func TestParkingAndUnparking(t *testing.T) {
	s := newShop(t)
	var calls atomic.Int32
	var mended atomic.Bool
	rt := s.mirror(nil, tillproof.Tuning{MaxAttempts: 3, Backoff: time.Millisecond}, func(ctx context.Context, w *work) error {
		switch n := calls.Add(1); {
		case mended.Load():
			return commitEffect(ctx, w, w.Key)
		case n <= 5:
			return tillproof.Later(errors.New("an outage"), 0)
		}
		panic("a bug")
	})
	s.run(rt)
	parkedAfter := func(want int32) {
		t.Helper()
		s.await(1, queue+" and parked")
		if n := calls.Load(); n != want {
			t.Fatalf("parked after %d calls, want %d", n, want)
		}
	}
	s.must(rt.Signal(t.Context(), signal("customer", "cus_1")))
	parkedAfter(8)
	s.must(rt.Signal(t.Context(), signal("customer", "cus_1")))
	parkedAfter(11)

	mended.Store(true)
	s.must(rt.Wake(t.Context(), signal("customer", "cus_1").Subject, signal("customer", "cus_settled").Subject))
	s.await(0, queue)
	s.want(1, "effects")
}

func TestRedeliveriesDuringABackoffUseNoAttempts(t *testing.T) {
	s := newShop(t)
	calls := 0
	rt := s.mirror(nil, tillproof.Tuning{MaxAttempts: 2}, func(context.Context, *work) error {
		calls++
		return errors.New("not yet")
	})
	for range 5 {
		s.deliver(rt, changed("evt_1"), 503)
	}
	s.want(1, queue+" and attempts = 1 and not parked")
	s.expire()
	s.deliver(rt, changed("evt_1"), 503)
	s.deliver(rt, changed("evt_1"), 503)
	s.want(1, queue+" and parked")
	if calls != 6 {
		t.Errorf("the handler ran %d times, want 6", calls)
	}
}

func TestOnce(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	undo := errors.New("undo")
	for i, c := range []struct {
		end   error
		first bool
	}{{undo, true}, {nil, true}, {nil, false}} {
		err := pgx.BeginFunc(t.Context(), s.pool, func(tx pgx.Tx) error {
			if first, err := rt.Once(t.Context(), tx, "fulfil:cs_1"); err != nil || first != c.first {
				t.Errorf("call %d: %v, %v", i, first, err)
			}
			if _, err := rt.Once(t.Context(), tx, ""); err == nil {
				t.Error("an empty key was taken")
			}
			return c.end
		})
		if !errors.Is(err, c.end) {
			t.Fatal(err)
		}
	}
}
