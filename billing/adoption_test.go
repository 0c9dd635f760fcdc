package billing_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

var customers = flag.Int("customers", shopSize, "the size of the shop in TestAdoptionThenFortyDeadDays")

func TestAdoptionThenFortyDeadDays(t *testing.T) {
	t.Parallel()
	s, began := oldShop(t), time.Now()
	lap := func(what string) {
		t.Logf("%-24s %6.1f s %6d reads so far", what, time.Since(began).Seconds(), s.sim.Reads())
	}

	// Under the earlier handler everyone bought a pack, and one in five subscribed.
	want := map[string]state{}
	packs, plans := make([]stripesim.Purchase, *customers), map[int]stripesim.Purchase{}
	add := func(i int, credits int64) {
		st := want[fmt.Sprint(i)]
		st.Credits += credits
		want[fmt.Sprint(i)] = st
	}
	var rows [][]any
	for i := range packs {
		id, customer := fmt.Sprint(i), s.sim.NewCustomer(stripesim.CustomerParams{})
		packs[i], want[id] = s.buy(customer, pack), state{500, false, []string{}}
		if i%5 == 0 {
			plans[i], want[id] = s.buy(customer, pro), state{1500, true, []string{"api"}}
		}
		if i%50 == 1 {
			must(s.sim.Refund(packs[i].Charge, 200))
			add(i, -100)
		}
		rows = append(rows, []any{id, customer, want[id].Credits, want[id].Access, want[id].Features})
	}
	must(s.pool.CopyFrom(t.Context(), pgx.Identifier{"users"}, []string{"id", "customer", "credits", "access", "features"}, pgx.CopyFromRows(rows)))
	s.cutOver()
	lap("history made")

	s.imports(billing.ImportOptions{}, billing.ImportReport{Imported: len(packs) + len(plans), Customers: len(plans)})
	lap("imported")

	s.deliver(s.sim.Events(packs[0].Customer)...)
	must(s.sim.Refund(packs[1].Charge, 300))
	add(1, -150)
	s.deliverNew()
	s.want("0", want["0"])
	s.want("1", want["1"])

	// The endpoint is dead from here on. Half of what happens falls out of the list of events.
	for half, day := range []time.Duration{5, 35} {
		s.ahead.Store(int64(day * 24 * time.Hour))
		for i, p := range packs {
			switch i%100 - 50*half {
			case 2:
				s.buy(p.Customer, pack)
				add(i, 500)
			case 3:
				must(s.sim.Refund(p.Charge, 0))
				add(i, -500)
			case 4:
				check(s.sim.CloseDispute(must(s.sim.Dispute(p.Charge)), half == 0))
				add(i, int64(-500*half))
			case 6:
				s.buy(p.Customer, premium)
				want[fmt.Sprint(i)] = state{3500, true, []string{"api", "sso"}}
			case 10:
				check(s.sim.Cancel(plans[i].Subscription))
				want[fmt.Sprint(i)] = state{Credits: 1500}
				delete(plans, i)
			}
		}
	}
	for i, p := range plans {
		must(s.sim.Renew(p.Subscription, true))
		add(i, 1000)
	}
	s.ahead.Store(int64(40 * 24 * time.Hour))
	lap("forty days passed")

	found := must(s.operator().Audit(t.Context(), billing.AuditOptions{}))
	lap("audited")
	repair := must(s.operator().Audit(t.Context(), billing.AuditOptions{Repair: true}))
	s.drain()
	lap("repaired")
	if !found.Complete || found.Queued != 0 || repair.Queued != len(found.Differences) {
		t.Errorf("the audit found %d differences and queued %d; the repair queued %d", len(found.Differences), found.Queued, repair.Queued)
	}

	calls := len(s.payments) + len(s.customers)
	again := must(s.operator().Audit(t.Context(), billing.AuditOptions{Repair: true}))
	s.drain()
	lap("repaired again")
	same(t, "differences at the second repair", nil, again.Differences)
	same(t, "callbacks after the second repair", calls, len(s.payments)+len(s.customers))

	got := map[string]state{}
	var id string
	var st state
	must(pgx.ForEachRow(must(s.pool.Query(t.Context(), `select id, credits, access, features from users`)),
		[]any{&id, &st.Credits, &st.Access, &st.Features}, func() error { got[id] = st; return nil }))
	same(t, "balances", want, got)
	t.Logf("%d customers, %d differences repaired", len(packs), repair.Queued)
}
