package billing

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

const testKey = "sk_live_made_up"

// answering returns a client whose every call gets this answer, with no network.
func answering(t *testing.T, base string, handler http.HandlerFunc) *client {
	cfg, _, err := Config[any]{APIKey: testKey, APIBase: base, Transport: handlerTransport(handler)}.withDefaults()
	if err != nil {
		t.Fatal(err)
	}
	return newClient(cfg)
}

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

func message(key string) tillproof.Message {
	return tillproof.Message{Key: key, Body: []byte(`{"path":"/v1/refunds"}`)}
}

func TestWhatEachRefusalLeadsTo(t *testing.T) {
	coded := func(code string) string { return `{"error":{"code":"` + code + `","message":"for ` + testKey + `"}}` }
	for name, c := range map[string]struct {
		status            int
		shouldRetry, body string
		read, post        string
		quiet             bool
	}{
		"rate limit":            {429, "", coded("rate_limit"), "later", "later", true},
		"rate limit on a 400":   {400, "", coded("rate_limit"), "later", "later", true},
		"a proxy's rate limit":  {429, "", `<html>`, "later", "later", true},
		"lock timeout":          {429, "", coded("lock_timeout"), "later", "later", false},
		"key in use":            {409, "", coded("idempotency_key_in_use"), "later", "later", false},
		"told to retry":         {400, "true", coded(""), "later", "later", false},
		"server error":          {500, "", coded(""), "later", "later", false},
		"replayed server error": {500, "false", coded(""), "later", "permanent", false},
		"missing":               {404, "", coded("resource_missing"), "retry", "permanent", false},
		"a proxy's 404":         {404, "", `{"no route for":"Bearer ` + testKey + `"}`, "later", "permanent", false},
		"restricted key":        {403, "", coded(""), "later", "retry", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			for method, want := range map[string]string{"GET": c.read, "POST": c.post} {
				stripe := answering(t, "http://127.0.0.1", func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Stripe-Should-Retry", c.shouldRetry)
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, c.body)
				})
				var err error
				if method == "GET" {
					err = stripe.reader(tillproof.Urgent).get(t.Context(), "/v1/refunds", nil, new(struct{}))
				} else {
					err = stripe.send(t.Context(), message("k"))
				}
				_, quiet := stripe.pace.restraints("/v1/refunds")
				if Outcome(err) != want || quiet > 0 != c.quiet || strings.Contains(err.Error(), testKey) {
					t.Errorf("%s, %s: got %s, quiet for %v, with %q; want %s, quiet %v", name, method, Outcome(err), quiet, err, want, c.quiet)
				}
			}
		})
	}
}

func TestCallsNameTheirVersionAndTakeEitherFormOfAddress(t *testing.T) {
	for _, base := range []string{"http://127.0.0.1", "http://127.0.0.1/v1/"} {
		c := answering(t, base, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/refunds" || r.Header.Get("Stripe-Version") != stripe.APIVersion {
				t.Errorf("%s %s has the version %q", r.Method, r.URL, r.Header.Get("Stripe-Version"))
			}
			_, _ = io.WriteString(w, `{"object":"list"}`)
		})
		if err := c.reader(tillproof.Urgent).get(t.Context(), "/v1/refunds", nil, new(struct{})); err != nil {
			t.Error(err)
		}
		if err := c.send(t.Context(), message("k")); err != nil {
			t.Error(err)
		}
	}
}

func TestKeyThatCannotBeAHeaderIsParkedUnsent(t *testing.T) {
	c := answering(t, "http://127.0.0.1", func(http.ResponseWriter, *http.Request) { t.Error("it was sent") })
	for _, key := range []string{"a\nb", "a "} {
		if err := c.send(t.Context(), message(key)); Outcome(err) != "permanent" {
			t.Errorf("the key %q: %v", key, err)
		}
	}
}

func TestFloodLeavesRoomOnEachEndpoint(t *testing.T) {
	for want, paths := range map[int64][]string{
		10: {"/v1/invoices/in_1", "/v1/invoices/in_2"},
		30: {"/v1/invoices", "/v1/subscriptions", "/v1/checkout/sessions", "/v1/customers"},
	} {
		synctest.Test(t, func(t *testing.T) {
			const seconds = 100
			p := newPace(40)
			ctx, cancel := context.WithCancel(t.Context())
			var calls atomic.Int64
			var flood sync.WaitGroup
			for i := range 200 {
				flood.Go(func() {
					for p.admit(ctx, paths[i%len(paths)], tillproof.Bulk) == nil {
						calls.Add(1)
					}
				})
			}
			time.Sleep(seconds * time.Second)
			began := time.Now()
			if err := p.admit(ctx, paths[0], tillproof.Urgent); err != nil || time.Since(began) > 0 {
				t.Errorf("an urgent call waited %v: %v", time.Since(began), err)
			}
			cancel()
			flood.Wait()
			if got := (calls.Load() + seconds/2) / seconds; got != want {
				t.Errorf("%v got %d calls a second, want %d", paths, got, want)
			}
		})
	}
}
