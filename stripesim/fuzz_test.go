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
	routes := stripesim.Routes()
	for key, form := range needs {
		route := strings.Join(strings.Fields(key)[:2], " ")
		f.Add(uint8(slices.Index(routes, route)), form)
	}
	f.Fuzz(func(t *testing.T, choice uint8, form string) {
		s := openShop(t, stripesim.Config{Seed: 1})
		s.version = beforeBasil
		route, ids := routes[int(choice)%len(routes)], s.stock()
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
