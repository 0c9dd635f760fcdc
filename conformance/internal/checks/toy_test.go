package checks

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

// toyApp is a shop with one pack and one quirk, for the mistakes that no specimen makes.
func toyApp(t *testing.T, quirk string) *config.Config {
	t.Helper()
	return load(t, fmt.Sprintf(`
app: {start: %s, webhook: /hook, recovery: 200ms}
stripe: {events: [checkout.session.completed]}
catalog: [{price: price_pack, amount: 1000, credits: 500}]
actions:
  account: {sql: "insert into users values (${account}, 0)"}
observe:
  credits: {sql: "select credits from users where id = ${account}"}
`, strconv.Quote(self(t, "toy", quirk))))
}

const toySchema = `
	create table if not exists users (id text, credits int);
	create table if not exists claims (session text primary key, leased_until timestamptz, done bool)`

func toy(args []string) error {
	ctx := context.Background()
	db, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	if _, err := db.Exec(ctx, toySchema); err != nil {
		return err
	}
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), toyHandler(db, args[0]))
}

func toyHandler(db *pgxpool.Pool, quirk string) http.Handler {
	lease := map[string]string{"long lease": "3 seconds", "very long lease": "10 minutes"}[quirk]
	if lease == "" {
		lease = "100 milliseconds"
	}
	stripe := func(path string) bool {
		req, _ := http.NewRequest(http.MethodGet, os.Getenv("STRIPE_API_BASE")+path, nil)
		req.SetBasicAuth(os.Getenv("STRIPE_SECRET_KEY"), "")
		reply, err := http.DefaultClient.Do(req)
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	}
	mux := http.NewServeMux()
	mux.Handle("/old", http.RedirectHandler("/hook", http.StatusTemporaryRedirect))
	mux.HandleFunc("/live", func(w http.ResponseWriter, _ *http.Request) {
		stripe("/v1/customers")
		fmt.Fprint(w, 0)
	})
	mux.HandleFunc("POST /hook", func(w http.ResponseWriter, r *http.Request) {
		var event struct {
			Data struct {
				Object struct {
					ID      string
					Account string `json:"client_reference_id"`
				}
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		switch session := event.Data.Object; {
		case quirk == "own Stripe":
			http.Error(w, "StripeConnectionError: An error occurred with our connection to Stripe.", http.StatusInternalServerError)
		case quirk == "drops":
			panic(http.ErrAbortHandler)
		case quirk == "rare route" && !stripe("/v1/climate/orders"):
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.WriteHeader(toyGrant(r.Context(), db, session.ID, session.Account, lease))
		}
	})
	return mux
}

// toyGrant is sound whatever its lease.
func toyGrant(ctx context.Context, db *pgxpool.Pool, session, account, lease string) int {
	claim, err := db.Exec(ctx, `
		insert into claims values ($1, now() + $2::interval, false) on conflict (session)
		do update set leased_until = excluded.leased_until where claims.done or claims.leased_until < now()`, session, lease)
	if err != nil || claim.RowsAffected() == 0 {
		return http.StatusConflict
	}
	if _, err := db.Exec(ctx, `
		with first as (update claims set done = true where session = $1 and not done returning 1)
		update users set credits = credits + 500 from first where id = $2`, session, account); err != nil {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}
