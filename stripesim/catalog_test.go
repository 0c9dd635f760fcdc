package stripesim_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/stripesim"
)

func TestPricesShareANamedProduct(t *testing.T) {
	sim, err := stripesim.New(stripesim.Config{Catalog: []stripesim.Price{
		{ID: "price_month", Product: "prod_pro", Amount: 100, Interval: "month", Features: []string{"api"}},
		{ID: "price_year", Product: "prod_pro", Amount: 1000, Interval: "year", Features: []string{"api"}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]int{"/v1/prices?product=prod_pro": 2, "/v1/products/prod_pro/features": 1, "/v1/products": 1} {
		req, reply := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+sim.APIKey())
		sim.Handler(stripesim.Hooks{}).ServeHTTP(reply, req)
		var list struct{ Data []any }
		if err := json.Unmarshal(reply.Body.Bytes(), &list); err != nil || len(list.Data) != want {
			t.Errorf("%s lists %d, want %d: %s", path, len(list.Data), want, reply.Body)
		}
	}
	if err := sim.AddPrice(stripesim.Price{ID: "price_pack", Product: "price_month"}); err == nil || !strings.Contains(err.Error(), "id of a product") {
		t.Errorf("a price's id was taken for a product's: %v", err)
	}
}
