package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/webhook"
	"golang.org/x/sync/errgroup"
)

// A workload is what the senders send.
type workload struct {
	connections int
	customers   int
	eventBytes  int
}

var standardLoad = workload{connections: 64, customers: 1000, eventBytes: 3000}

// A sender plays Stripe: each connection sends an event, waits for its answer
// and sends the next. It writes HTTP by hand to leave the CPU to the contender.
type sender struct {
	workload
	lines   []byte
	credits []atomic.Int64 // acknowledged events, by customer
}

func newSender(w workload) *sender {
	s := &sender{workload: w, credits: make([]atomic.Int64, w.customers)}
	// Random ids among repeated names compress about as well as a real invoice.
	for room := w.eventBytes - len(s.event(nil, 0)); len(s.lines)+150 < room; {
		if len(s.lines) > 0 {
			s.lines = append(s.lines, ',')
		}
		s.lines = fmt.Appendf(s.lines, `
        {
          "id": "il_%s",
          "object": "line_item",
          "amount": %d,
          "currency": "usd",
          "description": "1 x credit pack",
          "metadata": {},
          "period": {"end": %[3]d, "start": %[3]d},
          "pricing": {"price_details": {"price": "price_%s"}}
        }`, randomID(), rand.N(10000), 1.7e9+rand.N[int64](1e8), randomID())
	}
	return s
}

func randomID() string { return fmt.Sprintf("%016x%08x", rand.Uint64(), rand.Uint32()) }

func (s *sender) event(buf []byte, customer int) []byte {
	return fmt.Appendf(buf, `{
  "id": "evt_%s",
  "object": "event",
  "api_version": %q,
  "created": %d,
  "data": {
    "object": {
      "id": "in_%s",
      "object": "invoice",
      "amount_paid": 1000,
      "currency": "usd",
      "customer": "cus_%d",
      "lines": {"object": "list", "has_more": false, "data": [%s]},
      "status": "paid"
    }
  },
  "livemode": false,
  "pending_webhooks": 1,
  "request": {"id": null, "idempotency_key": null},
  "type": "invoice.paid"
}`, randomID(), stripe.APIVersion, time.Now().Unix(), randomID(), customer, s.lines)
}

// send loads the servers for d, and returns the time that each event took to be
// acknowledged.
func (s *sender) send(ctx context.Context, servers []*server, d time.Duration) ([]time.Duration, error) {
	var mu sync.Mutex
	var all []time.Duration
	end := time.Now().Add(d)
	g, ctx := errgroup.WithContext(ctx)
	for i := range s.connections {
		g.Go(func() error {
			c := &link{addr: servers[i%len(servers)].addr}
			defer c.close()
			var body []byte
			var times []time.Duration
			for started := time.Now(); started.Before(end); started = time.Now() {
				customer := rand.N(s.customers)
				body = s.event(body[:0], customer)
				if err := c.deliver(ctx, body); err != nil {
					return err
				}
				s.credits[customer].Add(1)
				times = append(times, time.Since(started))
			}
			mu.Lock()
			defer mu.Unlock()
			all = append(all, times...)
			return nil
		})
	}
	err := g.Wait()
	return all, err
}

// A link is one connection to a server, opened when needed.
type link struct {
	addr    string
	conn    net.Conn
	replies *bufio.Reader
	request []byte
}

// deliver sends an event until it is acknowledged, as Stripe would.
func (c *link) deliver(ctx context.Context, body []byte) (err error) {
	for started := time.Now(); time.Since(started) < time.Minute && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if err = c.post(body); err == nil {
			return nil
		}
		c.close()
	}
	return fmt.Errorf("an event was not acknowledged: %w", cmp.Or(ctx.Err(), err))
}

func (c *link) post(body []byte) (err error) {
	if c.conn == nil {
		if c.conn, err = net.Dial("tcp", c.addr); err != nil {
			return err
		}
		c.replies = bufio.NewReader(c.conn)
	}
	now := time.Now()
	c.request = fmt.Appendf(c.request[:0], "POST / HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\n"+
		"Stripe-Signature: t=%d,v1=%x\r\nContent-Length: %d\r\n\r\n%s",
		now.Unix(), webhook.ComputeSignature(now, body, benchSecret), len(body), body)
	if _, err := c.conn.Write(c.request); err != nil {
		return err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(reply.Body)
		return fmt.Errorf("%s: %s", reply.Status, text)
	}
	return nil
}

func (c *link) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
