package triage_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/triagetest"
	"github.com/tillproof/tillproof/stripesim"
	"github.com/tillproof/tillproof/triage"
)

// mentions counts the payloads and bodies that hold any of texts.
func mentions(t *testing.T, s *triagetest.Shop, texts ...string) (n int) {
	s.Must(s.Pool.QueryRow(t.Context(), `
		select count(*) from (select payload from tillproof.events union all select body from tillproof.messages) stored
		where exists (select from unnest($1::text[]) text where text <> '' and strpos(encode(payload, 'escape'), text) > 0)`, texts).Scan(&n))
	return n
}

func TestEraseForgetsOneCustomerButNoKey(t *testing.T) {
	s := newShop(t)
	// It signals nothing and names no customer, so only its payload ties it to one.
	s.Billing.On("charge.dispute.funds_withdrawn", func(context.Context, pgx.Tx, tillproof.Event) error { return nil })
	ada, bob := s.Buy("ada", "price_pack"), s.Buy("bob", "price_pack")
	for _, p := range []stripesim.Purchase{ada, bob} {
		s.Deliver([]byte(`{"id": "evt_` + p.Charge + `", "object": "event", "type": "charge.dispute.funds_withdrawn", "created": 1, "livemode": false,
			"data": {"object": {"id": "du_` + p.Charge + `", "object": "dispute", "payment_intent": "` + p.PaymentIntent + `", "evidence": "\u0000é"}}}`))
		s.Must(s.Sim.CloseDispute(must(s.Sim.Dispute(p.Charge)), true))
	}
	s.Work()
	traces := func(email string, p stripesim.Purchase) int {
		return mentions(t, s, email, p.Customer, p.Session, p.PaymentIntent, p.Charge)
	}
	adas, bobs := traces("ada@", ada), traces("bob@", bob)
	stored := len(must(s.Desk.Events(t.Context(), triage.EventFilter{})))

	equal(t, "erasure", must(s.Desk.Erase(t.Context(), ada.Customer)), triage.Erasure{Events: adas - 1, Messages: 1})
	equal(t, "traces", []int{traces("ada@", ada), traces("bob@", bob)}, []int{0, bobs})
	equal(t, "a second erasure", must(s.Desk.Erase(t.Context(), ada.Customer)), triage.Erasure{})

	for _, e := range s.Sim.Events(ada.Customer) {
		s.Deliver(e.Body(s.Sim.APIVersion()))
	}
	s.Work()
	equal(t, "after Stripe resends", []int{s.Credits("ada"), traces("ada@", ada), int(s.Receipts.Load())}, []int{100, 0, 2})
	equal(t, "events", len(must(s.Desk.Events(t.Context(), triage.EventFilter{}))), stored)
	s.Refund(ada, 400)
	equal(t, "after a refund", s.Credits("ada"), 60)
}

func TestEraseKeepsWhatUnsettledWorkNeeds(t *testing.T) {
	s := newShop(t)
	s.Billing.On("checkout.session.completed", func(context.Context, pgx.Tx, tillproof.Event) error { return errors.New("not now") })
	s.Break("receipt", "mailbox is full")
	guest := s.Checkout(stripesim.SessionParams{Guest: true, Email: "guest@example.com", Reference: "guest", Prices: []string{"price_pack"}})
	equal(t, "erasure", must(s.Desk.Erase(t.Context(), guest.Session)), triage.Erasure{Kept: 2})

	must(s.Desk.Dismiss(t.Context(), triage.Subject{Kind: "message:receipt", Key: "receipt:" + guest.Session}))
	equal(t, "after a dismissal", must(s.Desk.Erase(t.Context(), guest.Session)), triage.Erasure{Messages: 1, Kept: 1})
}

func TestEraseRefusesWhatIsNoCustomer(t *testing.T) {
	s := newShop(t)
	s.Checkout(stripesim.SessionParams{Guest: true, Reference: "guest", Prices: []string{"price_pack"}})
	for _, id := range []string{"", "object", "guest", "cus_", "cus_%", "cs_nothing"} {
		if e, err := s.Desk.Erase(t.Context(), id); err == nil {
			t.Errorf("Erase(%q) = %+v", id, e)
		}
	}
	equal(t, "payloads", mentions(t, s, "checkout.session.completed"), 1)
}
