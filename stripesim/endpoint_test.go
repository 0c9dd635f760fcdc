package stripesim_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

func TestStripeGoVerifiesADelivery(t *testing.T) {
	s := newShop(t, stripesim.Config{APIVersion: stripe.APIVersion, Events: []string{"checkout.session.completed"}})
	got := make(chan stripe.Event, 10)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		event, err := stripe.ConstructEvent(must(io.ReadAll(r.Body)), r.Header.Get("Stripe-Signature"), s.WebhookSecret())
		equal(t, "error", err, nil)
		equal(t, "Content-Type", r.Header.Get("Content-Type"), "application/json; charset=utf-8")
		got <- event
	}))
	defer app.Close()
	endpoint := s.NewEndpoint(stripesim.EndpointConfig{URL: app.URL})
	defer endpoint.Close()
	p := s.buy("price_pack")
	s.do(endpoint.Drain(t.Context()))
	equal(t, "deliveries", len(got), 1)
	equal(t, "session", (<-got).Data.Object["id"], p.Session)
	s.has(s.get("webhook_endpoints"), "data.0.url", app.URL, "data.0.enabled_events", "[checkout.session.completed]")
}

func TestSign(t *testing.T) {
	body, now := []byte(`{"é": 1}`), time.Now()
	for name, c := range map[string]struct {
		header string
		want   error
	}{
		"the old secret first": {stripesim.Sign(body, now, "whsec_old", "whsec_new"), nil},
		"the new secret first": {stripesim.Sign(body, now, "whsec_new", "whsec_old"), nil},
		"another secret":       {stripesim.Sign(body, now, "whsec_old"), stripe.ErrWebhookNoValidSignature},
		"another body":         {stripesim.Sign([]byte("{}"), now, "whsec_new"), stripe.ErrWebhookNoValidSignature},
		"v0 alone":             {stripesim.Sign(body, now), stripe.ErrWebhookNoValidSignature},
		"too old":              {stripesim.Sign(body, now.Add(-6*time.Minute), "whsec_new"), stripe.ErrWebhookTooOld},
	} {
		equal(t, name, stripe.ValidatePayload(body, c.header, "whsec_new"), c.want)
	}
}

// A receiver is an app behind an Endpoint, on synctest's clock, where an hour is an hour.
type receiver struct {
	*shop
	*stripesim.Endpoint
	status atomic.Int64 // 0 hangs

	mu         sync.Mutex
	times      []time.Duration
	signatures map[string]bool
	start      time.Time
}

func receive(t *testing.T, status int64, c stripesim.EndpointConfig, test func(*testing.T, *receiver)) {
	synctest.Test(t, func(t *testing.T) {
		r := &receiver{shop: newShop(t, stripesim.Config{}), start: time.Now(), signatures: map[string]bool{}}
		r.status.Store(status)
		c.URL, c.Hour, c.Client = "http://127.0.0.1/hook", time.Hour, &http.Client{Transport: r}
		r.Endpoint = r.NewEndpoint(c)
		defer r.Close()
		test(t, r)
	})
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	r.times, r.signatures[req.Header.Get("Stripe-Signature")] = append(r.times, time.Since(r.start)), true
	r.mu.Unlock()
	if r.status.Load() == 0 {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	return &http.Response{StatusCode: int(r.status.Load()), Header: http.Header{"Location": {"/elsewhere"}}, Body: http.NoBody}, nil
}

// event makes one event, and waits until its first attempt has gone as far as it can.
func (r *receiver) event() *stripesim.Event {
	id := r.NewCustomer(stripesim.CustomerParams{})
	synctest.Wait()
	return r.Events(id)[0]
}

// attempts waits for the last one, and says when each was made.
func (r *receiver) attempts() []time.Duration {
	r.do(r.Drain(context.Background()))
	return r.times
}

func (r *receiver) undelivered() any { return r.get("events?delivery_success=false").at("data.#") }

func TestAllButA2xxIsRetriedForThreeDays(t *testing.T) {
	for _, status := range []int64{302, 400, 500} {
		receive(t, status, stripesim.EndpointConfig{}, func(t *testing.T, r *receiver) {
			r.event()
			times := r.attempts()
			equal(t, "attempts, and fresh signatures", []int{len(times), len(r.signatures)}, []int{14, 14})
			equal(t, "the last", times[13].Round(time.Second), 72*time.Hour)
			equal(t, "undelivered", r.undelivered(), 1)
		})
	}
}

func TestAHangIsCutOffAndRetried(t *testing.T) {
	receive(t, 0, stripesim.EndpointConfig{}, func(t *testing.T, r *receiver) {
		r.event()
		r.status.Store(204)
		equal(t, "attempts", r.attempts(), "[0s 1m30s]")
		equal(t, "undelivered", r.undelivered(), 0)
	})
}

func TestAResendLeavesTheRetriesRunning(t *testing.T) {
	receive(t, 500, stripesim.EndpointConfig{}, func(t *testing.T, r *receiver) {
		e := r.event()
		r.status.Store(200)
		r.do(r.Resend(e))
		equal(t, "attempts", r.attempts(), "[0s 0s 1m0s]")

		r.status.Store(500)
		r.do(r.Resend(e))
		equal(t, "after a failed resend", len(r.attempts()), 4)
		r.wait(31 * 24 * time.Hour)
		equal(t, "a month later", r.Resend(e), "stripesim: an event older than 30 days cannot be resent")
	})
}

func TestADisabledEndpointLosesWhatFallsDue(t *testing.T) {
	receive(t, 500, stripesim.EndpointConfig{}, func(t *testing.T, r *receiver) {
		first := r.event()
		r.SetEnabled(false)
		r.event()
		equal(t, "a resend", r.Resend(first), "stripesim: the endpoint is disabled or closed")
		equal(t, "attempts", r.attempts(), "[0s]")
		r.has(r.get("webhook_endpoints"), "data.0.status", "disabled")

		r.status.Store(200)
		r.SetEnabled(true)
		r.event()
		equal(t, "attempts", r.attempts(), "[0s 1m0s]")
		equal(t, "undelivered", r.undelivered(), 2)
	})
}

func TestNineFailingDaysDisableAnEndpoint(t *testing.T) {
	receive(t, 500, stripesim.EndpointConfig{}, func(_ *testing.T, r *receiver) {
		for _, want := range []string{"enabled", "enabled", "disabled"} {
			r.event()
			r.attempts()
			time.Sleep(time.Hour)
			r.has(r.get("webhook_endpoints"), "data.0.status", want)
		}
	})
}

func TestDeliveryHooks(t *testing.T) {
	once := func(fault stripesim.Fault) func(*stripesim.Delivery) stripesim.Fault {
		return func(d *stripesim.Delivery) stripesim.Fault {
			if d.Attempt == 1 {
				return fault
			}
			return stripesim.NoFault
		}
	}
	for want, c := range map[string]stripesim.EndpointConfig{
		"[]":        {Before: once(stripesim.Dropped)},
		"[1m0s]":    {Before: once(stripesim.ServerError)},
		"[0s 1m0s]": {After: once(stripesim.Dropped)},
	} {
		receive(t, 200, c, func(t *testing.T, r *receiver) {
			r.event()
			equal(t, "attempts", r.attempts(), want)
		})
	}
}

func TestCloseEndsDeliveriesInFlight(t *testing.T) {
	receive(t, 0, stripesim.EndpointConfig{Workers: 2}, func(t *testing.T, r *receiver) {
		for range 3 {
			r.event()
		}
		r.Close()
		equal(t, "attempts", r.times, "[0s 0s]")
		equal(t, "time taken", time.Since(r.start), "0s")
		equal(t, "Drain", r.Drain(t.Context()), "stripesim: the endpoint is closed")
	})
}
