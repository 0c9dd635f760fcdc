package tillproof_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp"
	"github.com/tillproof/tillproof/internal/store"
	"github.com/tillproof/tillproof/postgres"
)

// frozen is the store of a process that does not renew its leases.
type frozen struct{ tillproof.Store[pgx.Tx] }

func (frozen) Renew(context.Context, store.Claim, time.Duration) error { return nil }

func TestASleeperOverwritesNothing(t *testing.T) {
	for _, inTransaction := range []bool{false, true} {
		s := newShop(t)
		asleep := s.gate()
		var fenced error
		sleeper := s.mirror(frozen{postgres.New(s.pool)}, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
			if !inTransaction {
				asleep.pass()
			}
			fenced = w.Commit(ctx, func(ctx context.Context, tx pgx.Tx) error {
				if inTransaction {
					defer asleep.pass()
				}
				w.Signal(signal("stale", "x"))
				return effect(ctx, tx, "stale")
			})
			return nil
		})
		successor := s.mirror(nil, tillproof.Tuning{}, func(ctx context.Context, w *work) error {
			return commitEffect(ctx, w, "fresh")
		})

		answer := postAsync(sleeper, changed("evt_1"))
		<-asleep.reached
		s.expire()
		s.deliver(successor, changed("evt_1"), 200)
		asleep.open()
		s.answered(answer, 200) // Its event is settled, though not by it.
		if !errors.Is(fenced, tillproof.ErrLeaseLost) {
			t.Errorf("the sleeper's commit returned %v", fenced)
		}
		s.want(1, "effects")
		s.want(1, "effects where name = 'fresh'")
		s.want(0, queue)
	}
}

func TestAFrozenTransactionGivesUpItsLocks(t *testing.T) {
	s := newShop(t)
	asleep := s.gate()
	sleeper := s.runtimeOn(frozen{postgres.New(s.pool)}, tuned(tillproof.Tuning{Lease: 200 * time.Millisecond}))
	sleeper.OnOnce("paid", byObject, func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		asleep.pass() // with the key's row locked
		return recordEvent(ctx, tx, e)
	})
	successor := s.runtime(tillproof.Config{})
	successor.OnOnce("paid", byObject, recordEvent)

	answer := postAsync(sleeper, paid("evt_1"))
	<-asleep.reached
	s.deliver(successor, paid("evt_1"), 200)
	asleep.open()
	s.answered(answer, 200)
	s.want(1, "effects")
}

func TestSlowReadsRenewUntilTheLeaseIsLost(t *testing.T) {
	s := newShop(t)
	cause := make(chan error, 1)
	rt := s.mirror(nil, tillproof.Tuning{Lease: 30 * time.Millisecond}, func(ctx context.Context, _ *work) error {
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return ctx.Err()
	})
	answer := postAsync(rt, changed("evt_1"))
	s.await(1, queue+" and run_at > since + interval '200ms' and attempts = 1")
	s.exec(`delete from tillproof.work`) // as a successor's commit does
	if err := <-cause; !errors.Is(err, tillproof.ErrLeaseLost) {
		t.Errorf("the handler's context ended with %v", err)
	}
	s.answered(answer, 200)
}

func TestAnAttemptTimesOut(t *testing.T) {
	s := newShop(t)
	rt := s.mirror(nil, tillproof.Tuning{Timeout: 20 * time.Millisecond}, func(ctx context.Context, _ *work) error {
		<-ctx.Done()
		return ctx.Err()
	})
	s.deliver(rt, changed("evt_1"), 503)
	s.want(1, queue+" and token is null and error like '%Config.Timeout%'")
}

// A tappedConn shows each reply from the server to a function, whose error cuts
// the connection before the client sees it.
type tappedConn struct {
	net.Conn
	tap func(reply []byte) error
}

func (c tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if cut := c.tap(p[:n]); cut != nil {
		c.Close()
		return 0, cut
	}
	return n, err
}

func (s *shop) tapped(tap func(reply []byte) error) tillproof.Store[pgx.Tx] {
	return postgres.New(s.connect(func(cfg *pgxpool.Config) {
		cfg.ConnConfig.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return tappedConn{conn, tap}, err
		}
	}))
}

// once returns a tap that calls f on the first reply that holds a command's tag.
func once(tag string, f func() error) func([]byte) error {
	var fired atomic.Bool
	return func(reply []byte) error {
		if bytes.Contains(reply, []byte(tag)) && fired.CompareAndSwap(false, true) {
			return f()
		}
		return nil
	}
}

func TestALostCommitReply(t *testing.T) {
	s := newShop(t)
	var lost atomic.Bool
	rt := s.runtimeOn(s.tapped(once("COMMIT\x00", func() error {
		lost.Store(true)
		return net.ErrClosed
	})), tillproof.Config{})
	rt.On("paid", recordEvent)
	// The runtime asks the database what became of it, and does not guess.
	s.deliver(rt, paid("evt_1"), 200)
	s.deliver(rt, paid("evt_1"), 200)
	if !lost.Load() {
		t.Fatal("no reply was lost")
	}
	s.want(1, "effects")
}

// accepted is the tag of the statement that stores one new event.
const accepted = "SELECT 0\x00"

func TestALostReplyToTheInboxIsAFailure(t *testing.T) {
	s := newShop(t)
	rt := s.runtimeOn(s.tapped(once(accepted, func() error { return net.ErrClosed })), tillproof.Config{Inbox: true})
	rt.On("paid", recordEvent)
	s.deliver(rt, paid("evt_1"), 503)
	s.deliver(rt, paid("evt_1"), 200)
	s.must(rt.Drain(t.Context()))
	s.want(1, "effects")
}

func TestAStuckGroupCommitHoldsNobodyElse(t *testing.T) {
	s := newShop(t)
	stuck := s.gate()
	rt := s.runtimeOn(s.tapped(once(accepted, func() error { stuck.pass(); return nil })), tillproof.Config{})
	rt.On("paid", recordEvent)
	first := postAsync(rt, paid("evt_1"))
	<-stuck.reached
	s.deliver(rt, paid("evt_2"), 200)
	stuck.open()
	s.answered(first, 200)
	s.want(2, "effects")
}

func TestADatabaseCrashLosesNothingAcknowledged(t *testing.T) {
	// A commit that did not insist on the disk would be lost with these.
	server, err := pgtemp.Start(t.Context(), pgtemp.Options{
		Settings: map[string]string{"synchronous_commit": "off", "wal_writer_delay": "10s"},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	s := openShop(t, server.URL())
	s.exec("checkpoint")
	inline, inbox := s.runtime(tillproof.Config{}), s.runtime(tillproof.Config{Inbox: true})
	inline.On("paid", recordEvent)
	inbox.On("paid", recordEvent)
	restart := func() {
		s.must(server.Restart(t.Context()))
		s.pool.Reset()
	}

	s.deliver(inline, paid("evt_1"), 200)
	server.Kill()
	s.deliver(inline, paid("evt_2"), 503)
	s.deliver(inbox, paid("evt_3"), 503)
	if inline.Health(t.Context()) == nil {
		t.Error("healthy with no database")
	}
	restart()
	s.want(1, "effects")
	s.deliver(inline, paid("evt_2"), 200)
	s.deliver(inbox, paid("evt_3"), 200)
	server.Kill()
	restart()
	s.must(inbox.Drain(t.Context()))
	s.want(3, "effects")
}
