package billing_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

func TestCatchUpQueuesOnlyWhatWasMissed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	plan := s.buy(customer, pro)
	s.deliverNew()
	since := time.Now().Add(-time.Hour)
	same(t, "queued with nothing missed", 0, must(s.operator().CatchUp(t.Context(), since)).Queued)

	for range 110 {
		s.buy(customer, pack)
	}
	check(s.sim.Cancel(plan.Subscription))
	if r := must(s.operator().CatchUp(t.Context(), since)); r.Queued != 112 || r.Reads != 2 || r.Truncated {
		t.Errorf("the first catch-up: %+v", r)
	}
	s.drain()
	s.want("ann", state{Credits: 56000})
	if r := must(s.operator().CatchUp(t.Context(), s.cfg.Since)); r.Queued != 0 || !r.Truncated {
		t.Errorf("the second catch-up: %+v", r)
	}
}

func TestRunCatchesUpOverAnOverlappingWindow(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) { c.CatchUpEvery = 10 * time.Millisecond })
	customer := s.user("ann")
	s.work()
	for purchases := range int64(2) {
		// The second event is listed only after its time has been scanned.
		s.ahead.Store(int64(-5 * time.Minute))
		s.buy(customer, pack)
		for s.state("ann").Credits != 500*(purchases+1) {
			time.Sleep(10 * time.Millisecond)
		}
	}
	same(t, "the cutover that the app left for tools", s.cfg.Since, must(s.operator().Import(t.Context(), billing.ImportOptions{DryRun: true})).Before)
}

func problems(r billing.AuditReport) map[string]billing.Problem {
	all := map[string]billing.Problem{}
	for _, d := range r.Differences {
		all[d.ID] = d.Problem
	}
	return all
}

func TestAuditFindsWhatNoEventReported(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	old := s.buy(s.user("old"), pack)
	s.cutOver()
	refunded, cancelled, extended := s.buy(s.user("ann"), pack), s.buy(s.user("bob"), pro), s.buy(s.user("eve"), pro)
	s.deliverNew()

	s.sim.LoseEvents(func(*stripesim.Event) bool { return true })
	must(s.sim.Refund(refunded.Charge, 500))
	check(s.sim.Cancel(cancelled.Subscription))
	check(s.sim.SetExtraFeatures(extended.Customer, []string{"beta"}))
	missed := s.buy(s.user("cat"), pro)

	opts := billing.AuditOptions{Entitlements: true}
	same(t, "differences", map[string]billing.Problem{
		old.Session: billing.NotImported, missed.Invoice: billing.Missed, missed.Customer: billing.Missed,
		refunded.Session: billing.Stale, cancelled.Customer: billing.Stale, extended.Customer: billing.Stale,
	}, problems(must(s.Audit(t.Context(), opts))))
	s.drain()
	s.want("ann", state{Credits: 500})

	opts.Repair = true
	same(t, "repairs", 5, must(s.Audit(t.Context(), opts)).Queued)
	s.drain()
	s.want("old", state{})
	s.want("ann", state{Credits: 250})
	s.want("bob", state{Credits: 1000})
	s.want("cat", state{1000, true, []string{"api"}})
	s.want("eve", state{1000, true, []string{"api", "beta"}})
	same(t, "differences left", map[string]billing.Problem{old.Session: billing.NotImported}, problems(must(s.Audit(t.Context(), opts))))

	reads := s.sim.Reads()
	r := must(s.Audit(t.Context(), billing.AuditOptions{Budget: 3}))
	if r.Complete || r.Reads != 3 || s.sim.Reads() != reads+3 || len(r.Differences) > 0 {
		t.Errorf("with a budget of 3: %+v", r)
	}
}

func TestAuditStopsBeforeAMassRevocation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var plans []stripesim.Purchase
	for i := range 12 {
		plans = append(plans, s.buy(s.user(fmt.Sprint(i)), pro))
		if i > 0 {
			continue
		}
		// However small the shop, another account's key must queue nothing.
		s.deliverNew()
		other := must(stripesim.New(stripesim.Config{Seed: 99, APIKey: s.cfg.APIKey, Catalog: catalog}))
		must(other.Subscribe(other.NewCustomer(stripesim.CustomerParams{}), pro, nil, stripesim.PayOptions{}))
		cfg := s.cfg
		cfg.APIBase = s.serve(other)
		r, err := must(billing.NewOperator(s.store, cfg)).Audit(t.Context(), billing.AuditOptions{Repair: true})
		if !errors.Is(err, billing.ErrMassRevocation) || r.Queued != 0 || problems(r)[plans[0].Customer] != billing.NotAtStripe {
			t.Errorf("with another account's key: %+v, %v", r, err)
		}
	}
	s.deliverNew()
	for _, p := range plans {
		check(s.sim.Cancel(p.Subscription))
	}
	for _, limit := range []int{0, 11} {
		if _, err := s.operator().Audit(t.Context(), billing.AuditOptions{Repair: true, MaxRevocations: limit}); !errors.Is(err, billing.ErrMassRevocation) {
			t.Errorf("twelve cancellations, limit %d: %v", limit, err)
		}
	}
	s.drain()
	same(t, "access after the stop", true, s.state("0").Access)
	must(s.operator().Audit(t.Context(), billing.AuditOptions{Repair: true, MaxRevocations: 12}))
	s.drain()
	same(t, "access once allowed", false, s.state("0").Access)
}

func TestAnOperatorsCatchUpLeavesOnHandlersToTheApp(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.On("checkout.session.completed", func(ctx context.Context, tx pgx.Tx, _ tillproof.Event) error {
		_, err := tx.Exec(ctx, `update users set credits = credits + 1`)
		return err
	})
	s.buy(s.user("ann"), pack)
	must(s.operator().CatchUp(t.Context(), s.cfg.Since))
	s.drain()
	events := s.news()
	s.deliver(events...)
	s.deliver(events...)
	s.want("ann", state{Credits: 501})
}

func TestAuditAsksAgainAboutWhatWasDisowned(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pro}}, stripesim.PayOptions{})
	s.deliverNew()
	s.visitor("ann")
	same(t, "queued by default", 0, must(s.Audit(t.Context(), billing.AuditOptions{Repair: true})).Queued)
	same(t, "queued", 2, must(s.Audit(t.Context(), billing.AuditOptions{Repair: true, NotOurs: true})).Queued)
	s.drain()
	s.want("ann", state{Credits: 1000, Access: true, Features: []string{"api"}})
}
