package stripesim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

const beforeBasil = "2024-12-18.acacia"

var catalog = []stripesim.Price{
	{ID: "price_pack", Name: "pack", Amount: 1000},
	{ID: "price_pro", Name: "pro", Amount: 2000, Interval: "month", Features: []string{"reports", "api"}},
	{ID: "price_max", Name: "max", Amount: 5000, Interval: "month", Features: []string{"reports", "api", "sso"}},
	{ID: "price_year", Name: "year", Amount: 20000, Interval: "year", Features: []string{"reports"}},
}

// A shop is a simulator under test. Each reply that it gives, and each event that it has made by
// the end of the test, must fit Stripe's OpenAPI spec.
type shop struct {
	*testing.T
	*stripesim.Sim
	ahead   atomic.Int64 // how far its clock has been moved
	hooks   stripesim.Hooks
	version string // of raw calls
}

func newShop(t *testing.T, c stripesim.Config) *shop {
	t.Helper()
	s := openShop(t, c)
	t.Cleanup(func() {
		for _, e := range s.Events() {
			if err := spec().validate(decode(t, e.Body(stripesim.LatestVersion))); err != nil {
				t.Errorf("%s: %v", e.Type, err)
			}
		}
	})
	return s
}

func openShop(t *testing.T, c stripesim.Config) *shop {
	s, start := &shop{T: t, version: stripesim.LatestVersion}, time.Now()
	c.Catalog = catalog
	c.Now = func() time.Time { return start.Add(time.Duration(s.ahead.Load())) }
	s.Sim = must(stripesim.New(c))
	return s
}

func (s *shop) wait(d time.Duration) { s.ahead.Add(int64(d)) }

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Handler(stripesim.Hooks{Before: s.hooks.Before, After: func(c *stripesim.Call) stripesim.Fault {
		if strings.HasPrefix(c.Path, "/v1/") && r.Header.Get("Stripe-Version") >= "2025-03-31" {
			if err := spec().validate(decode(s.T, c.Reply)); err != nil {
				s.Errorf("%s %s: %v", c.Method, c.Path, err)
			}
		}
		if s.hooks.After == nil {
			return stripesim.NoFault
		}
		return s.hooks.After(c)
	}}).ServeHTTP(w, r)
}

// client is stripe-go, without retries.
func (s *shop) client() *stripe.Client { return newClient(s.APIKey(), s.listen(), 0) }

func (s *shop) listen() string {
	server := httptest.NewServer(s)
	s.Cleanup(server.Close)
	return server.URL
}

func newClient(key, url string, retries int64) *stripe.Client {
	return stripe.NewClient(key, stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL: &url, MaxNetworkRetries: &retries, EnableTelemetry: new(false), LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull},
	})))
}

// call makes a raw request. headers are names and values in turn.
func (s *shop) call(method, path, form string, headers ...string) *httptest.ResponseRecorder {
	if !strings.HasPrefix(path, "/") {
		path = "/v1/" + path
	}
	r := httptest.NewRequest(method, path, strings.NewReader(form))
	r.Header.Set("Authorization", "Bearer "+s.APIKey())
	r.Header.Set("Stripe-Version", s.version)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func (s *shop) ok(method, path, form string) object {
	s.Helper()
	w := s.call(method, path, form)
	if w.Code != http.StatusOK {
		s.Fatalf("%s %s %s: %d %s", method, path, form, w.Code, w.Body)
	}
	return decode(s.T, w.Body.Bytes())
}

func (s *shop) get(path string) object        { s.Helper(); return s.ok("GET", path, "") }
func (s *shop) post(path, form string) object { s.Helper(); return s.ok("POST", path, form) }

func (s *shop) buy(price string) stripesim.Purchase { return s.pay(price, stripesim.PayOptions{}) }

func (s *shop) pay(price string, o stripesim.PayOptions) stripesim.Purchase {
	return must(s.Pay(must(s.NewSession(stripesim.SessionParams{Email: "buyer@example.com", Prices: []string{price}})), o))
}

func (s *shop) do(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// emits checks the types, in order, of the events that f causes, and returns those events.
func (s *shop) emits(types string, f func()) []*stripesim.Event {
	s.Helper()
	before := len(s.Events())
	f()
	events := s.Events()[before:]
	var got []string
	for _, e := range events {
		got = append(got, e.Type)
	}
	equal(s.T, "events", strings.Join(got, " "), strings.Join(strings.Fields(types), " "))
	return events
}

func (s *shop) last(eventType string) *stripesim.Event {
	s.Helper()
	for _, e := range slices.Backward(s.Events()) {
		if e.Type == eventType {
			return e
		}
	}
	s.Fatalf("no %s", eventType)
	return nil
}

// An object is decoded JSON.
type object map[string]any

func decode(t *testing.T, body []byte) (o object) {
	if err := json.Unmarshal(body, &o); err != nil {
		t.Errorf("%v in %s", err, body)
	}
	return o
}

const absent = "(absent)"

// at follows a path such as items.data.0.id. A # counts an array.
func (o object) at(path string) any {
	var value any = map[string]any(o)
	for key := range strings.SplitSeq(path, ".") {
		ok := false
		switch parent := value.(type) {
		case map[string]any:
			value, ok = parent[key]
		case []any:
			if i, err := strconv.Atoi(key); key == "#" {
				value, ok = len(parent), true
			} else if ok = err == nil && i < len(parent); ok {
				value = parent[i]
			}
		}
		if !ok {
			return absent
		}
	}
	if n, ok := value.(float64); ok {
		return int64(n)
	}
	return value
}

func (o object) id() string { return o["id"].(string) }

// has checks paths and values, given in turn.
func (s *shop) has(o object, pairs ...any) {
	s.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		equal(s.T, fmt.Sprint(o["object"], " ", pair[0]), o.at(pair[0].(string)), pair[1])
	}
}

// equal compares how two values print, so that a typed string or number matches a plain one.
func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// all reads a list to its end.
func all[T any](t *testing.T, list func(func(T, error) bool)) (items []T) {
	t.Helper()
	for item, err := range list {
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}
