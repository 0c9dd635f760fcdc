package tillproof_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp"
)

func ownServer(t *testing.T, settings map[string]string) *pgtemp.Server {
	server, err := pgtemp.Start(t.Context(), pgtemp.Options{Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server
}

// Inline mode stores an event without waiting for the disk. After a crash nothing
// of it is pending, which must not pass for settled.
func TestWorkThatACrashForgotIsNotSettled(t *testing.T) {
	server := ownServer(t, map[string]string{"wal_writer_delay": "10s", "autovacuum": "off"})
	s := openShop(t, server.URL())
	rt, reading := s.runtime(tillproof.Config{}), s.gate()
	rt.Route("paid", toCustomer)
	rt.Handle("customer", func(ctx context.Context, w *work) error {
		reading.pass()
		return commitEffect(ctx, w, w.Key)
	})
	answer := postAsync(rt, paid("evt_1"))
	settled := async(func() error { return rt.Settle(t.Context(), signal("customer", "cus_2")) })
	<-reading.reached
	<-reading.reached
	server.Kill()
	s.must(server.Restart(t.Context()))
	s.pool.Reset()
	// The server may have written them out unasked.
	s.exec(`truncate tillproof.events, tillproof.signals, tillproof.work`)
	reading.open()

	s.answered(answer, 503)
	if err := <-settled; !errors.Is(err, tillproof.ErrUnsettled) {
		t.Errorf("Settle returned %v", err)
	}
	s.deliver(rt, paid("evt_1"), 200)
	s.want(1, "effects")
}

// A commit that dies waiting for the standby shows on the primary all the same.
func TestA2xxWaitsForTheStandbyWhoeverCommitted(t *testing.T) {
	// Only the commits that insist on it wait, and they wait for ever.
	server := ownServer(t, map[string]string{"synchronous_standby_names": "absent", "synchronous_commit": "local"})
	s := openShop(t, server.URL())
	rt := s.runtime(tillproof.Config{})
	rt.On("paid", recordEvent)

	answer := postAsync(rt, paid("evt_1"))
	s.eventually("an answer", func() bool {
		s.exec(`select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'`)
		return len(answer) > 0
	})
	s.want(1, "effects")
	s.answered(answer, 503)
}
