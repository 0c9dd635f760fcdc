package tillproof_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	goruntime "runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
)

func TestAStalledDatabaseShedsLoadAndLosesNothing(t *testing.T) {
	const sent = 500
	for name, c := range map[string]struct {
		limits   tillproof.Tuning
		padding  int
		admitted int
	}{
		"requests": {tillproof.Tuning{MaxRequests: 50}, 0, 50},
		"bytes":    {tillproof.Tuning{MaxRequestBytes: 1 << 20}, 100 << 10, 10},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			rt := s.runtime(tillproof.Config{Inbox: true, Tuning: c.limits})
			rt.On("paid", recordEvent)
			stall, err := s.connect(nil).Begin(t.Context())
			s.must(err)
			defer stall.Rollback(context.Background()) //nolint:errcheck // It only matters after a failure.
			_, err = stall.Exec(t.Context(), `lock table tillproof.events`)
			s.must(err)

			answers := make(chan int, sent)
			for i := range sent {
				body := append(paid(fmt.Sprint("evt_", i)), bytes.Repeat([]byte(" "), c.padding)...)
				go func() { answers <- post(rt, body).Code }()
			}
			for range sent - c.admitted {
				s.answered(answers, 503)
			}
			s.must(stall.Commit(t.Context()))
			acknowledged := 0
			for range c.admitted {
				if <-answers == 200 {
					acknowledged++
				}
			}
			s.deliver(rt, paid("evt_after"), 200)
			s.must(rt.Drain(t.Context()))
			s.want(acknowledged+1, "effects")
		})
	}
}

func TestRenewalsLeaveRoomForAPurchase(t *testing.T) {
	s := newShop(t)
	slow := s.gate()
	rt := s.runtime(tuned(tillproof.Tuning{MaxRequests: 4}))
	rt.On("paid", recordEvent)
	rt.Route("renewed", func(e tillproof.Event) []tillproof.Signal {
		return []tillproof.Signal{{Subject: signal("invoice", e.ID).Subject, Priority: tillproof.Bulk}}
	})
	rt.Handle("invoice", func(context.Context, *work) error { slow.pass(); return nil })
	for _, id := range []string{"evt_1", "evt_2"} {
		defer s.answered(postAsync(rt, event(id, "renewed", "", "")), 200)
		<-slow.reached
	}
	defer slow.open()
	s.deliver(rt, event("evt_3", "renewed", "", ""), 503)
	s.deliver(rt, paid("evt_4"), 200)
}

type zeros struct{ read int }

func (z *zeros) Read(p []byte) (int, error) {
	z.read += len(p)
	return len(p), nil
}

func TestAGigabyteIsRefusedUnread(t *testing.T) {
	rt := newShop(t).runtime(tillproof.Config{})
	for length, mayRead := range map[int64]int{1 << 30: 0, -1: 4<<20 + 1} {
		var body zeros
		req := httptest.NewRequest(http.MethodPost, "/", io.LimitReader(&body, 1<<30))
		req.ContentLength = length
		req.Header.Set("Stripe-Signature", "t=1,v1=00")
		got := httptest.NewRecorder()
		var before, after goruntime.MemStats
		goruntime.ReadMemStats(&before)
		rt.ServeHTTP(got, req)
		goruntime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; got.Code != 413 || body.read > mayRead || allocated > 16<<20 {
			t.Errorf("length %d: status %d after reading %d bytes and allocating %d", length, got.Code, body.read, allocated)
		}
	}
}

func TestSlowSendersAreCutOffAndCrowdNobodyOut(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tuned(tillproof.Tuning{Wait: time.Second, MaxRequests: 2}))
	rt.On("paid", recordEvent)
	server := httptest.NewServer(rt)
	defer server.Close()
	var senders []net.Conn
	for range 50 {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		s.must(err)
		defer conn.Close()
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: x\r\nStripe-Signature: t=1,v1=00\r\nContent-Length: 4000000\r\n\r\n{")
		senders = append(senders, conn)
	}
	s.deliver(rt, paid("evt_1"), 200)
	for _, conn := range senders {
		status, err := bufio.NewReader(conn).ReadString('\n')
		if err != nil || !strings.Contains(status, "408") {
			t.Fatalf("got %q, %v", status, err)
		}
	}
}

func TestSlowHandlersLeaveAConnectionForTheInbox(t *testing.T) {
	s := newShop(t)
	slow := s.gate()
	rt := s.runtime(tillproof.Config{Inbox: true, Tuning: tillproof.Tuning{Batch: 1}})
	rt.On("paid", func(context.Context, pgx.Tx, tillproof.Event) error { slow.pass(); return nil })
	s.run(rt)
	for i := range 30 {
		s.deliver(rt, paid(fmt.Sprint("evt_", i)), 200)
	}
	for range 7 {
		<-slow.reached
	}
	s.deliver(rt, paid("evt_last"), 200)
}
