package stripesim_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/stripesim"
)

// FuzzAPI sends a form to a route. No form may cause a panic, nor an event unless it is taken or declined.
func FuzzAPI(f *testing.F) {
	routes := slices.Sorted(slices.Values(stripesim.Routes()))
	for key, form := range needs {
		f.Add(strings.Join(strings.Fields(key)[:2], " "), form)
	}
	f.Add("POST /v1/invoices/*/pay", "payment_method=") // It once finalized the draft, and then failed.
	f.Add("POST /v1/subscriptions/*", "items[0][id]={subscription_items}&items[0][quantity]=0&trial_end=now&cancel_at=1&billing_cycle_anchor=now")
	f.Add("GET /v1/customers/search", "query=metadata['a']:'b' OR -email~\"x\"&limit=1&expand[]=data.subscriptions")
	f.Fuzz(func(t *testing.T, near, form string) {
		s := openShop(t, stripesim.Config{Seed: 1})
		s.version = beforeBasil
		i, _ := slices.BinarySearch(routes, near)
		route, ids := routes[i%len(routes)], s.stock()
		for name, id := range ids {
			form = strings.ReplaceAll(form, "{"+name+"}", id)
		}
		path := s.prepare(route, ids)
		before := len(s.Events())
		w := s.call(strings.Fields(route)[0], path, form)
		if taken := w.Code == http.StatusOK || w.Code == http.StatusPaymentRequired; !json.Valid(w.Body.Bytes()) || !taken && len(s.Events()) != before {
			t.Errorf("%s: %d %s, with %d events", route, w.Code, w.Body, len(s.Events())-before)
		}
	})
}
