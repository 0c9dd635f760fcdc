package billing_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

// oldShop is a shop two hours ago, an hour before its cutover.
func oldShop(t *testing.T) *shop {
	s := newShop(t, func(c *config) { c.Since = time.Now().Add(-time.Hour).Truncate(time.Second) })
	s.ahead.Store(int64(-2 * time.Hour))
	return s
}

// cutOver returns the events that the earlier handler acknowledged.
func (s *shop) cutOver() []*stripesim.Event {
	events := s.news()
	for _, e := range events {
		s.sim.Delivered(e)
	}
	s.ahead.Store(0)
	return events
}

func (s *shop) imports(opts billing.ImportOptions, want billing.ImportReport) {
	s.Helper()
	opts.Before = s.cfg.Since
	same(s.T, "import", want, must(s.operator().Import(s.Context(), opts)), cmpopts.IgnoreFields(want, "Before", "Reads"))
}

// interruptImport stops an import after its second page of payments.
func (s *shop) interruptImport() {
	s.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	_, err := s.Import(ctx, billing.ImportOptions{Progress: func(r billing.ImportReport) {
		if r.Imported == 200 {
			cancel()
		}
	}})
	if err == nil {
		s.Fatal("an interrupted import succeeded")
	}
}

func TestOldPaymentIsParkedUntilImportedAndNeverGranted(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	customer := s.user("ann")
	p := s.buy(customer, pack)
	plan := s.buy(customer, pro)
	must(s.sim.Refund(p.Charge, 200))
	s.exec(`update users set credits = 1400`)
	old := s.cutOver()

	s.imports(billing.ImportOptions{DryRun: true}, billing.ImportReport{Imported: 2, Customers: 1})
	if err := s.settle("payment", p.Session); err == nil || !strings.Contains(err.Error(), "tillproof import") {
		t.Errorf("an old payment, after a dry run: %v", err)
	}
	// This refund is news that neither handler has applied.
	must(s.sim.Refund(plan.Charge, 1000))
	if status := s.send(only(s.news(), "charge.refunded")); status == http.StatusBadRequest {
		t.Errorf("the refund got %d", status)
	}
	same(t, "credits while parked", 1400, s.state("ann").Credits)

	s.imports(billing.ImportOptions{}, billing.ImportReport{Imported: 2, Customers: 1, Queued: 1})
	s.drain()
	s.deliver(old...)
	same(t, "credits after resends", 900, s.state("ann").Credits)

	must(s.sim.Refund(p.Charge, 300))
	s.deliverNew()
	s.imports(billing.ImportOptions{}, billing.ImportReport{Known: 2})
	s.drain()
	same(t, "credits after a later refund", 750, s.state("ann").Credits)
	for _, p := range s.payments {
		if p.First {
			t.Errorf("%s ran as a first payment", p.ID)
		}
	}
}

func TestImportLeavesPaymentsInFlightToBeGranted(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	order := stripesim.SessionParams{Customer: s.user("ann"), Prices: []string{pack}}
	early := s.checkout(order, stripesim.PayOptions{Delayed: true})
	late := s.checkout(order, stripesim.PayOptions{Delayed: true})
	free := must(s.sim.NewSession(order))
	dispute := must(s.sim.Dispute(s.buy(order.Customer, pack).Charge))
	s.cutOver()

	check(s.sim.Settle(early.Session, true))
	check(s.sim.CloseDispute(dispute, true))
	s.imports(billing.ImportOptions{}, billing.ImportReport{Imported: 1, InFlight: 3, Queued: 2})
	s.drain()
	s.want("ann", state{Credits: 1000})

	check(s.sim.Settle(late.Session, true))
	must(s.sim.Pay(free, stripesim.PayOptions{Free: true}))
	s.deliverNew()
	s.want("ann", state{Credits: 2000})
}

func TestImportOfWhatTheEarlierHandlerMissed(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	must(s.sim.Refund(s.buy(s.user("ann"), pack).Charge, 400))
	s.exec(`update users set credits = 500`)
	for _, e := range s.news() {
		s.sim.Delivered(e)
	}
	missed := []string{s.buy(s.user("bob"), pack).Session}
	s.ahead.Store(0)

	s.imports(billing.ImportOptions{ReversalsIgnored: true}, billing.ImportReport{Imported: 2, Queued: 1, Undelivered: missed})
	s.drain()
	s.want("ann", state{Credits: 300})
	s.want("bob", state{})
	for range 2 {
		must(s.Import(t.Context(), billing.ImportOptions{NotGranted: missed}))
		s.drain()
		s.want("bob", state{Credits: 500})
	}
}

func TestImportResumes(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	for range 250 {
		s.buy("", pack)
	}
	s.cutOver()
	s.interruptImport()
	s.imports(billing.ImportOptions{}, billing.ImportReport{Resumed: true, Imported: 50, Known: 100})
	s.imports(billing.ImportOptions{}, billing.ImportReport{Known: 250})
}

func TestImportRefusesAnotherCutover(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	refuses := func(want string, _ billing.ImportReport, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	at := func(d time.Duration) billing.ImportOptions { return billing.ImportOptions{Before: s.cfg.Since.Add(d)} }
	r, err := s.operator().Import(t.Context(), billing.ImportOptions{})
	refuses("needs the time", r, err)
	r, err = s.operator().Import(t.Context(), at(48*time.Hour))
	refuses("still to come", r, err)
	r, err = s.Import(t.Context(), at(time.Minute))
	refuses("Config.Since", r, err)
	must(s.operator().Import(t.Context(), at(0)))
	r, err = s.operator().Import(t.Context(), at(time.Minute))
	refuses("earlier import", r, err)
}

func TestAnImportedSubscriberKeepsAccessThroughASecondCustomer(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	s.buy(s.user("ann"), pro)
	s.cutOver()
	s.imports(billing.ImportOptions{}, billing.ImportReport{Imported: 1, Customers: 1})
	s.drain()
	s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pack}}, stripesim.PayOptions{})
	s.deliverNew()
	s.want("ann", state{Credits: 500, Access: true, Features: []string{"api"}})
}

func TestAnInterruptedImportStillListsWhatWasNotAcknowledged(t *testing.T) {
	t.Parallel()
	s := oldShop(t)
	for range 250 {
		s.buy("", pack)
	}
	for _, e := range s.news() {
		s.sim.Delivered(e)
	}
	missed := s.buy(s.user("bob"), pack)
	s.ahead.Store(0)
	s.interruptImport()
	s.deliverNew() // Stripe's retry
	same(t, "undelivered", []string{missed.Session}, must(s.Import(t.Context(), billing.ImportOptions{})).Undelivered)
}
