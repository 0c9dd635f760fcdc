package recipes_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stripe/stripe-go/v85/webhook"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/recipes/databasesql"
	gormrecipe "github.com/tillproof/tillproof/recipes/gorm"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var config = tillproof.Config{Secrets: []string{"whsec_test"}, Mode: tillproof.TestMode, Logger: slog.New(slog.DiscardHandler)}

func TestDatabaseSQL(t *testing.T) {
	for _, driver := range []string{"pgx", "postgres"} {
		t.Run(driver, func(t *testing.T) {
			db := open(t, driver)
			rt, err := databasesql.Webhook(t.Context(), db, config)
			noError(t, err)
			testCredits(t, db, rt)
		})
	}
}

func TestGORM(t *testing.T) {
	db := open(t, "pgx")
	orm, err := gorm.Open(gormpostgres.New(gormpostgres.Config{Conn: db}))
	noError(t, err)
	rt, err := gormrecipe.Webhook(t.Context(), orm, config)
	noError(t, err)
	testCredits(t, db, rt)
	// The handlers' transactions have not leaked into the shared handle.
	noError(t, orm.First(&gormrecipe.Wallet{}).Error)
}

func open(t *testing.T, driver string) *sql.DB {
	db, err := sql.Open(driver, pgtest.URL(t))
	noError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(`create table wallets (customer text primary key, credits bigint not null)`)
	noError(t, err)
	return db
}

func testCredits(t *testing.T, db *sql.DB, rt *tillproof.Runtime[*sql.Tx]) {
	deliver := func(event, invoice string, status, credits int) {
		t.Helper()
		body := fmt.Appendf(nil, `{"id":%q,"object":"event","type":"invoice.paid","livemode":false,
			"data":{"object":{"id":%q,"customer":"cus_1"}}}`, event, invoice)
		req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: config.Secrets[0]})
		req.Header.Set("Stripe-Signature", signed.Header)
		reply := httptest.NewRecorder()
		rt.ServeHTTP(reply, req)
		var got int
		noError(t, db.QueryRow(`select coalesce(sum(credits), 0) from wallets`).Scan(&got))
		if reply.Code != status || got != credits {
			t.Fatalf("%s: status %d and %d credits, want %d and %d", event, reply.Code, got, status, credits)
		}
	}
	deliver("evt_1", "in_1", 200, 500)
	deliver("evt_1", "in_1", 200, 500)
	deliver("evt_twin", "in_1", 200, 500)

	// If the key cannot commit, the credits must not either.
	_, err := db.Exec(`
		create function refuse() returns trigger language plpgsql as $$ begin raise 'refused'; end $$;
		create constraint trigger refuse after insert on tillproof.keys initially deferred for each row execute function refuse()`)
	noError(t, err)
	deliver("evt_2", "in_2", 503, 500)
	_, err = db.Exec(`drop function refuse cascade`)
	noError(t, err)
	deliver("evt_2", "in_2", 200, 1000)
	noError(t, rt.Drain(t.Context()))
	noError(t, rt.Health(t.Context()))
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
