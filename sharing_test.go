package tillproof_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
)

// backlog stores 20 events, which a worker then finds all at once. After its
// write, the handler of the third calls odd.
func (s *shop) backlog(t tillproof.Tuning, odd func(context.Context, pgx.Tx) error) *runtime {
	rt := s.runtime(tillproof.Config{Inbox: true, Tuning: t})
	rt.OnOnce("paid", byObject, func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		if err := recordEvent(ctx, tx, e); err != nil || e.ID != "evt_2" {
			return err
		}
		return odd(ctx, tx)
	})
	for i := range 20 {
		s.deliver(rt, event(fmt.Sprint("evt_", i), "paid", fmt.Sprint("in_", i), fmt.Sprintf("cus_%02d", i)), 200)
	}
	return rt
}

func TestABacklogSharesTransactions(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{Inbox: true})
	var mu sync.Mutex
	calls, most := map[pgx.Tx]int{}, 0
	rt.On("paid", func(_ context.Context, tx pgx.Tx, _ tillproof.Event) error {
		mu.Lock()
		defer mu.Unlock()
		calls[tx]++
		most = max(most, calls[tx])
		return nil
	})
	for i := range 20 {
		s.deliver(rt, event(fmt.Sprint("evt_", i), "paid", "", ""), 200)
	}
	s.must(rt.Drain(t.Context()))
	s.want(0, queue)
	if most < 2 {
		t.Error("no transaction was shared")
	}
}

func TestBatchOneSharesNothing(t *testing.T) {
	s := newShop(t)
	rt := s.backlog(tillproof.Tuning{Batch: 1}, func(context.Context, pgx.Tx) error { return nil })
	s.must(rt.Drain(t.Context()))
	s.want(20, "(select distinct tx from effects) transactions")
}

func TestABadEventFailsNoNeighbour(t *testing.T) {
	for name, odd := range map[string]func(context.Context, pgx.Tx) error{
		"error": func(context.Context, pgx.Tx) error { return errors.New("bad") },
		"panic": func(context.Context, pgx.Tx) error { panic("bad") },
		"at commit": func(ctx context.Context, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, `insert into deferred values (1), (1)`)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.exec(`create table deferred (n int unique deferrable initially deferred)`)
			s.must(s.backlog(tillproof.Tuning{}, odd).Drain(t.Context()))
			s.want(19, "effects")
			s.want(1, "tillproof.attempts")
			s.want(1, queue+" and key = 'evt_2' and attempts = 1")
		})
	}
}

func TestASlowEventHoldsUpNoNeighbour(t *testing.T) {
	s := newShop(t)
	slow := s.gate()
	s.run(s.backlog(tillproof.Tuning{}, func(context.Context, pgx.Tx) error {
		slow.pass() // deaf to its context, with its neighbours' keys locked
		return nil
	}))
	s.await(19, "effects")
	slow.open()
	s.await(0, queue)
	s.want(20, "effects")
	s.want(0, "tillproof.attempts")
}

func TestABlockedEventHoldsUpNoNeighbour(t *testing.T) {
	s := newShop(t)
	blocker, err := s.pool.Begin(t.Context())
	s.must(err)
	defer blocker.Rollback(context.Background()) //nolint:errcheck // It only matters after a failure.
	lock := func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `select pg_advisory_xact_lock(1)`)
		return err
	}
	s.must(lock(t.Context(), blocker))
	s.run(s.backlog(tillproof.Tuning{}, lock))
	s.await(19, "effects")
	s.must(blocker.Commit(t.Context()))
	s.await(20, "effects")
	s.want(0, "tillproof.attempts")
}

func TestALockedSubjectHoldsUpNoOtherDelivery(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{Inbox: true})
	rt.Route("changed", toCustomer)
	s.deliver(rt, changed("evt_first"), 200)
	blocker, err := s.pool.Begin(t.Context())
	s.must(err)
	defer blocker.Rollback(context.Background()) //nolint:errcheck // It only matters after a failure.
	_, err = blocker.Exec(t.Context(), `select from tillproof.work for update`)
	s.must(err)

	var blocked, others []<-chan int
	for i := range 60 {
		if i%20 == 10 {
			blocked = append(blocked, postAsync(rt, changed(fmt.Sprint("evt_", i))))
		} else {
			others = append(others, postAsync(rt, event(fmt.Sprint("evt_", i), "changed", "sub_2", "cus_2")))
		}
	}
	for _, answer := range others {
		s.answered(answer, 200)
	}
	s.must(blocker.Commit(t.Context()))
	for _, answer := range blocked {
		s.answered(answer, 200)
	}
}

func TestAHandlerThatCommitsASharedTransactionDoublesNothing(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{Inbox: true})
	rt.On("paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		err := recordEvent(ctx, tx, e)
		if err == nil && e.ID == "evt_2" {
			_, err = tx.Exec(ctx, "commit")
		}
		return err
	})
	for i := range 20 {
		s.deliver(rt, event(fmt.Sprint("evt_", i), "paid", "", ""), 200)
	}
	s.must(rt.Drain(t.Context()))
	s.want(0, "(select from effects group by name having count(*) > 1) doubled")
	s.want(1, "tillproof.work where parked and key = 'evt_2'")
}
