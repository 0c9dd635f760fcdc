package specimens

import (
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/stripesim"
)

// A stalled machine must not turn a sound specimen into a flawed one.
func TestInboxFinishesWhenEveryReadOutlastsItsLease(t *testing.T) {
	sim, err := stripesim.New(stripesim.Config{Catalog: []stripesim.Price{{ID: creditPack.Price, Amount: creditPack.Amount}}})
	must(t, err)
	stripe := httptest.NewServer(sim.Handler(stripesim.Hooks{}))
	defer stripe.Close()
	env := map[string]string{"DATABASE_URL": pgtest.URL(t), "STRIPE_API_BASE": stripe.URL, "STRIPE_SECRET_KEY": sim.APIKey()}
	a, err := newApp(Specimen{design: leasedInbox}, func(name string) string { return env[name] })
	must(t, err)
	defer a.db.close()

	ctx := t.Context()
	must(t, a.setup(ctx))
	must(t, a.db.exec(ctx, `insert into accounts (id, email) values ('a', 'a@example.com')`))
	id, err := sim.NewSession(stripesim.SessionParams{Reference: "a", Email: "a@example.com", Guest: true, Prices: []string{creditPack.Price}})
	must(t, err)
	_, err = sim.Pay(id, stripesim.PayOptions{})
	must(t, err)
	must(t, a.submit(ctx, job{kind: sessionJob, id: id}))

	// Leases of no length: each has been taken over before its worker begins.
	var leases [3]lease
	for i := range leases {
		leases[i], _, err = claimFor(ctx, a.db, "0")
		must(t, err)
	}
	must(t, a.work(ctx, leases[1]))
	if err := a.work(ctx, leases[0]); !errors.Is(err, errFenced) {
		t.Errorf("an earlier claim, after a later one committed: got %v, want it fenced", err)
	}
	must(t, a.work(ctx, leases[2]))

	credits, _, err := one[int64](ctx, a.db, `select packs from accounts`)
	must(t, err)
	if credits != creditPack.Credits {
		t.Errorf("got %d credits, want %d", credits, creditPack.Credits)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
