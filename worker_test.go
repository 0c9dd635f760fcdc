package tillproof_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

func TestAFloodOfRenewalsDoesNotStarveAPurchase(t *testing.T) {
	s := newShop(t)
	slow := s.gate()
	rt := s.mirror(nil, tillproof.Tuning{Workers: 4}, func(ctx context.Context, w *work) error {
		if w.Priority == tillproof.Bulk {
			slow.pass()
		}
		return commitEffect(ctx, w, w.Key)
	})
	flood := make([]tillproof.Signal, 10000)
	for i := range flood {
		flood[i] = signal("customer", fmt.Sprint("cus_", i))
		flood[i].Priority = tillproof.Bulk
	}
	s.must(rt.Signal(t.Context(), flood...))
	s.run(rt)
	<-slow.reached
	s.must(rt.Signal(t.Context(), signal("customer", "cus_new")))
	s.await(1, "effects where name = 'cus_new'")
	s.want(2, queue+" and token is not null")
}

func TestShutdownFinishesWhatItBegan(t *testing.T) {
	s := newShop(t)
	others := goleak.IgnoreCurrent()
	working := s.gate()
	rt := s.mirror(nil, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
		working.pass()
		return commitEffect(ctx, w, w.Key)
	})
	rt.On("paid", recordEvent)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := async(func() error { return rt.Run(ctx) })
	s.deliver(rt, paid("evt_1"), 200)
	s.must(rt.Signal(ctx, signal("customer", "cus_1")))
	<-working.reached
	if rt.Run(ctx) == nil {
		t.Error("Run ran twice at once")
	}
	s.await(1, "tillproof.workers")
	cancel()
	s.await(0, "tillproof.workers")
	working.open()
	s.must(<-stopped)
	s.want(2, "effects")
	s.pool.Reset() // After a slow write, pgx keeps a reader on the connection.
	s.eventually("no goroutine is left", func() bool {
		err := goleak.Find(others)
		if err != nil {
			t.Log(err)
		}
		return err == nil
	})
}

func TestShutdownHandsBackWhatItCannotFinish(t *testing.T) {
	s := newShop(t)
	started := make(chan struct{})
	rt := s.mirror(nil, tillproof.Tuning{Wait: time.Millisecond}, func(ctx context.Context, _ *work) error {
		close(started)
		<-ctx.Done()
		return ctx.Err()
	})
	stop := s.run(rt)
	s.must(rt.Signal(t.Context(), signal("customer", "cus_1")))
	<-started
	stop()
	s.want(1, queue+" and token is null and attempts = 0")
}

func TestHealth(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{}, func(context.Context, *work) error { return nil })
	s.must(rt.Health(t.Context()))
	s.must(rt.Signal(t.Context(), signal("unhandled", "x")))
	s.exec(`update tillproof.work set run_at = now() - interval '1h'`)
	unhealthy := func() {
		t.Helper()
		if err := rt.Health(t.Context()); err == nil || !strings.Contains(err.Error(), "no worker") {
			t.Fatalf("Health returned %v", err)
		}
	}
	unhealthy()
	stop := s.run(rt)
	s.eventually("it is healthy", func() bool { return rt.Health(t.Context()) == nil })
	stop()
	unhealthy()
	s.exec(`drop schema tillproof cascade`)
	if err := rt.Health(t.Context()); !errors.Is(err, postgres.ErrNotMigrated) {
		t.Errorf("Health returned %v", err)
	}
}

func TestAJobRunsOnOneReplica(t *testing.T) {
	s := newShop(t)
	var runs atomic.Int32
	for range 3 {
		rt := s.runtime(tuned(tillproof.Tuning{Backoff: time.Millisecond, MaxAttempts: 1}))
		rt.Every("sweep", time.Hour, func(ctx context.Context, w *work) error {
			err := w.Checkpoint(ctx, func(ctx context.Context, tx pgx.Tx) error { return effect(ctx, tx, "page") })
			if runs.Add(1) < 3 {
				return errors.New("cut short")
			}
			return errors.Join(err, commitEffect(ctx, w, "end"))
		})
		s.run(rt)
	}
	s.await(1, "tillproof.work where key = 'sweep' and token is null and run_at > now() + interval '50 min'")
	s.want(3, "effects where name = 'page'")
	s.want(1, "effects where name = 'end'")
}

func TestExclusive(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tuned(tillproof.Tuning{Wait: time.Millisecond}))
	running, trouble := s.gate(), errors.New("trouble")
	first := async(func() error {
		return rt.Exclusive(t.Context(), "import", func(context.Context, *work) error {
			running.pass()
			return trouble
		})
	})
	<-running.reached
	again := func() error {
		return rt.Exclusive(t.Context(), "import", func(ctx context.Context, w *work) error { return commitEffect(ctx, w, "ran") })
	}
	if err := again(); !errors.Is(err, tillproof.ErrUnsettled) {
		t.Errorf("the second call returned %v", err)
	}
	running.open()
	if err := <-first; !errors.Is(err, trouble) {
		t.Errorf("the first call returned %v", err)
	}
	s.must(again())
	s.want(1, "effects")
}

func TestPruningKeepsKeysAndUnsettledEvents(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{}, func(context.Context, *work) error { return tillproof.Permanent(errors.New("stuck")) })
	rt.OnOnce("paid", byObject, recordEvent)
	s.deliver(rt, paid("evt_old"), 200)
	s.deliver(rt, changed("evt_parked"), 503)
	s.exec(`insert into tillproof.events (id, type, created_at, delivered) select n, 'paid', now(), true from generate_series(1, 6000) n`)
	s.exec(`update tillproof.events set received_at = now() - interval '36 days'; update tillproof.signals set at = now() - interval '36 days'`)
	s.deliver(rt, paid("evt_new"), 200)
	s.run(rt)
	s.await(2, "tillproof.events")
	s.deliver(rt, changed("evt_parked"), 503)
	s.deliver(rt, paid("evt_old"), 200)
	s.want(2, "effects")
}
