package tillproof_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

func changed(id string) []byte { return event(id, "changed", "sub_1", "cus_1") }

// mirror returns a replica whose customers are handled by fn.
func (s *shop) mirror(store tillproof.Store[pgx.Tx], t tillproof.Tuning, fn func(context.Context, *work) error) *runtime {
	if store == nil {
		store = postgres.New(s.pool)
	}
	rt := s.runtimeOn(store, tuned(t))
	rt.Route("changed", toCustomer)
	rt.Handle("customer", fn)
	return rt
}

func TestABurstSharesItsReads(t *testing.T) {
	s := newShop(t)
	first := s.gate()
	var reads atomic.Int32
	handler := func(ctx context.Context, w *work) error {
		if reads.Add(1) == 1 {
			first.pass()
		}
		return commitEffect(ctx, w, "read")
	}
	replicas := []*runtime{s.mirror(nil, tillproof.Tuning{}, handler), s.mirror(nil, tillproof.Tuning{}, handler)}
	answers := []<-chan int{postAsync(replicas[0], changed("evt_first"))}
	<-first.reached
	for i := range 13 {
		answers = append(answers, postAsync(replicas[i%2], changed(fmt.Sprint("evt_", i))))
	}
	s.await(14, "tillproof.events")
	s.eventually("nobody holds a connection", func() bool { return s.pool.Stat().AcquiredConns() == 0 })
	first.open()
	for _, answer := range answers {
		s.answered(answer, 200)
	}
	// The first read began before the rest were stored, so it cannot settle them.
	s.want(2, "effects")
	s.deliver(replicas[1], changed("evt_3"), 200)
	s.want(2, "effects")
}

func TestABusyLeaseGets503(t *testing.T) {
	s := newShop(t)
	reading := s.gate()
	holder := s.mirror(nil, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
		reading.pass()
		return commitEffect(ctx, w, "holder")
	})
	other := s.mirror(nil, tillproof.Tuning{Wait: 20 * time.Millisecond}, func(ctx context.Context, w *work) error {
		return commitEffect(ctx, w, "other")
	})
	answer := postAsync(holder, changed("evt_1"))
	<-reading.reached
	s.deliver(other, changed("evt_1"), 503)
	s.deliver(other, changed("evt_2"), 503)
	reading.open()
	s.answered(answer, 200)

	s.deliver(other, changed("evt_1"), 200)
	s.want(0, "effects where name = 'other'")
	s.deliver(other, changed("evt_2"), 200)
	s.want(1, "effects where name = 'other'")
}

func TestADeliveryFollowsItsSignals(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	var lookups atomic.Int32
	trouble := errors.New("not yet")
	rt.On("refunded", recordEvent)
	rt.Route("refunded", func(e tillproof.Event) []tillproof.Signal { return []tillproof.Signal{signal("charge", e.ObjectID)} })
	rt.Handle("charge", func(_ context.Context, w *work) error {
		lookups.Add(1)
		w.Signal(signal("payment", "cs_1"))
		return nil
	})
	rt.Handle("payment", func(ctx context.Context, w *work) error {
		w.Signal(signal("customer", "cus_1"))
		return commitEffect(ctx, w, "payment")
	})
	rt.Handle("customer", func(ctx context.Context, w *work) error {
		if trouble != nil {
			return trouble
		}
		return commitEffect(ctx, w, "customer")
	})
	body := event("evt_1", "refunded", "ch_1", "")
	s.deliver(rt, body, 503)
	s.want(2, "effects")
	if err := rt.Settle(t.Context(), signal("customer", "cus_1")); !errors.Is(err, tillproof.ErrUnsettled) || !errors.Is(err, trouble) {
		t.Fatalf("Settle returned %v", err)
	}

	trouble = nil
	s.deliver(rt, body, 200)
	s.want(3, "effects")
	if n := lookups.Load(); n != 1 {
		t.Errorf("looked the charge up %d times", n)
	}
	s.must(rt.Settle(t.Context(), signal("charge", "ch_1"), signal("charge", "ch_1")))
	s.want(2, "effects where name = 'customer'")
}

func TestBadSignalsAreRefused(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{}, func(context.Context, *work) error { return nil })
	for _, bad := range []tillproof.Signal{signal("customer", ""), signal("event", "evt_1"), {Subject: signal("a", "b").Subject, Priority: 9}} {
		if rt.Signal(t.Context(), bad) == nil || rt.Settle(t.Context(), bad) == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
	s.deliver(rt, event("evt_1", "changed", "sub_1", ""), 503)
	s.want(0, queue)
}

func TestIngest(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
		return commitEffect(ctx, w, fmt.Sprint("priority ", w.Priority))
	})
	rt.On("paid", recordEvent)
	s.deliver(rt, paid("evt_0"), 200)
	payloads := [][]byte{changed("evt_a"), changed("evt_a"), changed("evt_b"), event("evt_c", "other", "", "")}
	for i := range 600 {
		payloads = append(payloads, paid(fmt.Sprint("evt_", i)))
	}
	for _, want := range []int{601, 0} {
		if added, err := rt.Ingest(t.Context(), payloads...); err != nil || added != want {
			t.Fatalf("added %d, %v; want %d", added, err, want)
		}
		s.must(rt.Drain(t.Context()))
		s.want(601, "effects")
	}
	s.want(1, "effects where name = 'priority 2'")
}
