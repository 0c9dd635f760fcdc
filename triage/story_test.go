package triage_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
	"github.com/tillproof/tillproof/triage"
)

func eventType(e triage.Event) string { return e.Type }
func payment(g triage.Grant) string   { return g.Payment }

func TestEveryIDOfAPaymentLeadsToItsStory(t *testing.T) {
	s := newShop(t)
	p := s.Buy("ada", "price_pack")
	s.Buy("bob", "price_pack")
	refund := s.Refund(p, 250)
	event := must(s.Desk.Events(t.Context(), triage.EventFilter{Type: "charge.refunded"}))[0].ID

	for _, id := range []string{p.Customer, p.Session, p.PaymentIntent, p.Charge, refund, event, "ada", " " + p.Session + "\r\n"} {
		story := must(s.Desk.Why(t.Context(), id))
		equal(t, id+" state", story.State(), triage.Settled)
		equal(t, id+" grants", each(story.Grants, func(g triage.Grant) []any { return []any{g.Payment, g.Account, g.Full, g.Kept} }),
			[][]any{{p.Session, "ada", int64(100), int64(75)}})
		equal(t, id+" messages", each(story.Messages, func(m triage.Message) string { return m.Key + " " + string(m.State) }),
			[]string{"receipt:" + p.Session + " settled"})
		for _, want := range []string{"checkout.session.completed", "charge.refunded"} {
			if types := each(story.Events, eventType); !slices.Contains(types, want) {
				t.Errorf("the story of %s has the events %v, without %s", id, types, want)
			}
		}
		for _, e := range story.Events {
			if e.Customer != "" && e.Customer != p.Customer {
				t.Errorf("the story of %s has another customer's %s", id, e.Type)
			}
		}
	}

	var texts []string
	for _, step := range must(s.Desk.Why(t.Context(), p.Session)).Timeline() {
		if step.What == "grant" || step.Text == "checkout.session.completed" || step.Text == "charge.refunded" {
			texts = append(texts, step.Text)
		}
	}
	equal(t, "timeline", texts, []string{"checkout.session.completed", "100 credits to account ada", "charge.refunded", "account ada keeps 75 of 100 credits"})
}

func TestOnePaymentIsToldApartFromItsCustomer(t *testing.T) {
	s := newShop(t)
	first := s.Buy("ada", "price_pro")
	renewal := must(s.Sim.Renew(first.Subscription, true))
	s.Work()

	equal(t, "the renewal", each(must(s.Desk.Why(t.Context(), renewal)).Grants, payment), []string{renewal})
	equal(t, "the first invoice", each(must(s.Desk.Why(t.Context(), first.Invoice)).Grants, payment), []string{first.Invoice})
	equal(t, "the customer", each(must(s.Desk.Why(t.Context(), first.Customer)).Grants, payment), []string{renewal, first.Invoice})

	// No stored event names a charge that was never refunded.
	story := must(s.Desk.Why(t.Context(), first.Charge))
	equal(t, "the charge, through Stripe", story.Via, []string{first.Invoice})
	equal(t, "its grants", each(story.Grants, payment), []string{first.Invoice})

	s.Exec(`delete from tillproof.events; delete from tillproof.signals`)
	equal(t, "after pruning", each(must(s.Desk.Why(t.Context(), first.Customer)).Grants, payment), []string{renewal, first.Invoice})
}

func TestTheStoryOfParkedWorkHasItsAttempts(t *testing.T) {
	s := newShop(t)
	s.Fail("ada", errors.New("ledger is locked"))
	p := s.Buy("ada", "price_pack")
	stuck := must(s.Desk.Stuck(t.Context(), p.Customer, ""))
	equal(t, "state", each(stuck, func(w triage.Work) triage.State { return w.State }), []triage.State{triage.Retrying})
	must(s.Desk.Replay(t.Context(), stuck[0].Subject()))
	s.Work()
	s.Break("ada", "no such plan")
	must(s.Desk.Replay(t.Context(), stuck[0].Subject()))
	s.Work()

	// database/sql scans differently from pgx.
	db := stdlib.OpenDBFromPool(s.Pool)
	defer db.Close()
	for _, desk := range []*triage.Desk{s.Desk, postgres.NewSQL(db).Triage()} {
		story := must(desk.Why(t.Context(), p.Customer))
		equal(t, "state", story.State(), triage.Parked)
		equal(t, "attempts", each(story.Attempts, func(a triage.Attempt) []any { return []any{a.Key, a.Outcome, a.Error, a.Count} }),
			[][]any{{p.Session, triage.Parked, "no such plan", 1}, {p.Session, triage.Retrying, "ledger is locked", 2}})
		equal(t, "grants", story.Grants, nil)
		equal(t, "parked", must(desk.Status(t.Context())).Parked, 1)
		equal(t, "events", len(must(desk.Events(t.Context(), triage.EventFilter{State: triage.Parked}))), 1)
	}
}

func TestUnknownIDs(t *testing.T) {
	s := newShop(t)
	s.Buy("ada", "price_pack")
	for _, id := range []string{"cus_nobody", "ch_nothing", "", "%", "a\x00b", "\xff", "ch_../../v1/events", "'; --"} {
		if _, err := s.Desk.Why(t.Context(), id); !errors.Is(err, triage.ErrUnknown) {
			t.Errorf("Why(%q): %v", id, err)
		}
		if _, err := s.Desk.Event(t.Context(), id); !errors.Is(err, triage.ErrUnknown) {
			t.Errorf("Event(%q): %v", id, err)
		}
	}

	missed := must(s.Sim.Pay(must(s.Sim.NewSession(stripesim.SessionParams{Guest: true, Prices: []string{"price_pack"}})), stripesim.PayOptions{}))
	if _, err := s.Desk.Why(t.Context(), missed.Charge); !errors.Is(err, triage.ErrUnknown) || !strings.Contains(err.Error(), missed.Session) {
		t.Errorf("a payment whose events never came: %v", err)
	}
}

func TestALongStoryKeepsItsNewestPart(t *testing.T) {
	s := newShop(t)
	s.Exec(`insert into tillproof.events (id, type, customer, created_at, received_at, delivered)
		select 'evt_' || i, 'invoice.paid', 'cus_big', now(), now() - i * interval '1s', true from generate_series(1, 600) i`)
	story := must(s.Desk.Why(t.Context(), "cus_big"))
	equal(t, "story", []any{story.Truncated, len(story.Events), story.Events[0].ID}, []any{true, triage.StoryLimit, "evt_1"})
}
