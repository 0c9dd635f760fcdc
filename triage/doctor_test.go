package triage_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/internal/triagetest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

// diagnose returns the findings of one check, as a tool apart from the app gets them.
func diagnose(t *testing.T, s *triagetest.Shop, key, api, endpoint, check string) (texts []string) {
	store := postgres.New(s.Pool)
	desk := store.Triage()
	desk.Stripe = must(billing.NewOperator(store, billing.Config[pgx.Tx]{APIKey: key, APIBase: api}))
	for _, f := range must(desk.Doctor(t.Context(), endpoint)) {
		if f.Check == check {
			texts = append(texts, string(f.Level)+": "+f.Message)
		}
	}
	return texts
}

func TestDoctorChecksTheKey(t *testing.T) {
	s := newShop(t)
	check := func(key, api, want string) {
		t.Helper()
		if got := diagnose(t, s, key, api, "", "key"); len(got) != 1 || !strings.HasPrefix(got[0], want) || strings.Contains(got[0], key) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check(s.Sim.APIKey(), s.API, "ok: Stripe accepts this test mode key.")
	s.Buy("ada", "price_pack")
	check(s.Sim.APIKey(), s.API, "ok: Stripe accepts this test mode key, and it is for the account")
	check("sk_test_wrong", s.API, "fail: Stripe refused the API key")
	check("sk_live_wrong", s.API, "fail: The key is for live mode")

	other := must(stripesim.New(stripesim.Config{Seed: 9}))
	api := httptest.NewServer(other.Handler(stripesim.Hooks{}))
	defer api.Close()
	check(other.APIKey(), api.URL, "fail: The key is another Stripe account's")
}

func TestDoctorChecksTheEndpoint(t *testing.T) {
	s := newShop(t)
	type endpoint struct {
		URL    string   `json:"url"`
		Status string   `json:"status"`
		Events []string `json:"enabled_events"`
	}
	check := func(name, address string, endpoints []endpoint, want ...string) {
		t.Helper()
		// The simulator's endpoints all have the same types.
		mux := http.NewServeMux()
		mux.Handle("/", s.Sim.Handler(stripesim.Hooks{}))
		mux.HandleFunc("/v1/webhook_endpoints", func(w http.ResponseWriter, _ *http.Request) {
			if endpoints == nil {
				http.Error(w, `{"error": {"type": "invalid_request_error", "message": "no permission"}}`, http.StatusForbidden)
				return
			}
			data := []any{}
			for i, e := range endpoints {
				data = append(data, struct {
					ID string `json:"id"`
					endpoint
				}{"we_" + strconv.Itoa(i), e})
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"object": "list", "has_more": false, "data": data})
		})
		api := httptest.NewServer(mux)
		defer api.Close()
		equal(t, name, diagnose(t, s, s.Sim.APIKey(), api.URL, address, "endpoint"), want)
	}
	const (
		url      = "https://shop.example/hook"
		enabled  = " is enabled, with every event type that is needed."
		disabled = " is disabled. If it is the app's, enable it and run `tillproof catchup`."
	)
	all := billing.EventTypes()
	noRefunds := slices.DeleteFunc(billing.EventTypes(), func(name string) bool { return name == "charge.refunded" })
	ours, off := endpoint{url, "enabled", all}, endpoint{url, "disabled", all}
	other, wildcard := endpoint{"https://crm.example", "enabled", all[:1]}, endpoint{"https://log.example", "enabled", []string{"*"}}

	check("sound", "", []endpoint{other, ours}, "ok: "+url+enabled)
	check("a secret in its URL", url, []endpoint{{"https://me:pw@shop.example/hook?token=t", "enabled", all}}, "ok: "+url+enabled)
	check("disabled", "", []endpoint{other, off}, "fail: "+url+disabled)
	check("disabled beside a wildcard", "", []endpoint{wildcard, off}, "ok: https://log.example"+enabled, "warn: "+url+disabled)
	check("disabled and named", url, []endpoint{wildcard, off}, "fail: "+url+disabled)
	check("a type is missing", "", []endpoint{other, {url, "enabled", noRefunds}}, "fail: "+url+" is not sent charge.refunded.")
	check("none", "", []endpoint{}, "fail: Stripe has no webhook endpoint in this mode.")
	check("not that one", url, []endpoint{wildcard}, "fail: Stripe has no webhook endpoint at "+url+".")
	check("a restricted key", "", nil, "warn: Not checked: this restricted key may not read webhook endpoints.")

	s.Exec(`insert into tillproof.records (kind, key, value) values ('billing', 'app', '{"customers": true}')`)
	check("an app with no Payment", "", []endpoint{{url, "enabled", noRefunds}}, "ok: "+url+enabled)
}
