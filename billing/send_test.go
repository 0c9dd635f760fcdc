package billing_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

func TestPostStripeKeepsItsKeyThroughALostReply(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.restart(func(c *config) {
		c.Payment = func(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
			return s.PostStripe(ctx, tx, "gift:"+p.ID, "/v1/customers/"+p.Customer+"/balance_transactions", url.Values{"amount": {"-100"}, "currency": {"usd"}})
		}
	})
	calls := make(chan stripesim.Call, 2)
	s.after.Store(new(func(c *stripesim.Call) stripesim.Fault {
		if c.Method != http.MethodPost {
			return stripesim.NoFault
		}
		if calls <- *c; c.Executed {
			return stripesim.Dropped
		}
		return stripesim.NoFault
	}))
	p := s.buy(s.user("ann"), pack)
	s.deliverNew()
	s.work()
	for _, executed := range []bool{true, false} {
		if c := <-calls; c.IdempotencyKey != "gift:"+p.Session || c.Executed != executed || c.Status != http.StatusOK {
			t.Errorf("got %+v, want Executed %v", c, executed)
		}
	}

	for _, path := range []string{"", "v1/customers", "/v1/customers//balance_transactions", "/v1/../x", "@example.com/v1/x", "/v1/x?y"} {
		if err := s.PostStripe(t.Context(), nil, "key", path, nil); err == nil {
			t.Errorf("PostStripe took the path %q", path)
		}
	}
}

func TestPostHTTP(t *testing.T) {
	t.Parallel()
	var status, calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		same(t, "request", []string{"POST", "k", "Bearer t", "application/json", "{}"},
			[]string{r.Method, r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization"), r.Header.Get("Content-Type"), string(body)})
		calls.Add(1)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(int(status.Load()))
	}))
	sender := billing.PostHTTP(server.URL+"/secret-token", http.Header{"authorization": {"Bearer t"}})
	send := func() error { return sender.Send(t.Context(), tillproof.Message{Key: "k", Body: []byte("{}")}) }
	for code, want := range map[int64]string{202: "done", 302: "permanent", 400: "permanent", 401: "retry", 409: "later", 429: "later", 503: "later"} {
		status.Store(code)
		same(t, http.StatusText(int(code)), want, billing.Outcome(send()))
	}
	same(t, "calls", 7, calls.Load())

	server.Close()
	if err := send(); billing.Outcome(err) != "later" || strings.Contains(err.Error(), "secret-token") {
		t.Errorf("with the server gone: %v", err)
	}
}
