package stripesim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

func TestBothGenerationsOfPayload(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	end := s.Customer(p.Customer).Subscriptions[0].PeriodEnd.Unix()
	for _, c := range []struct {
		event, old, current string // empty where a generation lacks it
		want                any
	}{
		{"customer.subscription.created", "current_period_end", "items.data.0.current_period_end", end},
		{"invoice.paid", "subscription", "parent.subscription_details.subscription", p.Subscription},
		{"invoice.paid", "lines.data.0.price.id", "lines.data.0.pricing.price_details.price", "price_pro"},
		{"invoice.paid", "lines.data.0.proration", "lines.data.0.parent.subscription_item_details.proration", false},
		{"invoice.paid", "payment_intent", "", p.PaymentIntent},
		{"invoice.paid", "charge", "", p.Charge},
		{"invoice.paid", "paid", "", true},
		{"charge.succeeded", "invoice", "", p.Invoice},
		{"payment_intent.succeeded", "invoice", "", p.Invoice},
	} {
		e := s.last(c.event)
		s.has(decode(t, e.Body(beforeBasil)), "api_version", beforeBasil, "data.object."+c.old, c.want, "data.object."+c.current, absent)
		if s.has(decode(t, e.Body("")), "data.object."+c.old, absent); c.current != "" {
			s.has(decode(t, e.Body("")), "data.object."+c.current, c.want)
		}
	}
	s.has(s.get("invoice_payments?payment[type]=payment_intent&payment[payment_intent]="+p.PaymentIntent), "data.0.invoice", p.Invoice)

	s.version = beforeBasil
	s.has(s.get("invoices/"+p.Invoice), "subscription", p.Subscription)
	s.has(s.get("events/"+s.last("invoice.paid").ID), "api_version", stripesim.LatestVersion, "data.object.subscription", absent)
	s.version = "2020-08-27"
	s.has(s.get("payment_intents/"+p.PaymentIntent), "charges.data.0.id", p.Charge, "charges.data.0.refunds.data.#", 0)
}

func TestAnEventKeepsItsMoment(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.pay("price_pro", stripesim.PayOptions{BornIncomplete: true})
	s.do(s.Cancel(p.Subscription))
	s.has(decode(t, s.last("customer.subscription.created").Body("")), "data.object.status", "incomplete", "data.previous_attributes", absent)
	s.has(decode(t, s.last("customer.subscription.updated").Body("")), "data.object.status", "active", "data.previous_attributes", "map[status:incomplete]")
}

func TestEventsAreDatedInOrderAndAfterARead(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	p := s.buy("price_pro")
	events := s.Events(p.Customer)
	for i, e := range events[1:] {
		if !e.Created.After(events[i].Created) || e.Created.After(time.Now()) {
			t.Errorf("%s at %v follows one at %v", e.Type, e.Created, events[i].Created)
		}
	}
	read := time.Now().Add(-time.Second)
	s.get("subscriptions/" + p.Subscription)
	s.Tie(p.Customer, true)
	tied := s.emits("customer.subscription.deleted entitlements.active_entitlement_summary.updated", func() { s.do(s.Cancel(p.Subscription)) })
	equal(t, "tied, and after the read", tied[0].Created.Equal(tied[1].Created) && tied[0].Created.After(read), true)

	twin := s.Twin(tied[0])
	equal(t, "a twin", string(twin.Body("")), strings.Replace(string(tied[0].Body("")), tied[0].ID, twin.ID, 1))
	equal(t, "its id is new", twin.ID != tied[0].ID, true)
}

func TestTheEventsAPI(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	s.buy("price_pro")
	events := s.Events()
	s.Delivered(s.last("invoice.paid"))
	for query, want := range map[string]int{
		"": len(events), "type=invoice.paid": 1, "type=invoice.pa*": 2, "type=invoice_paid": 0, "delivery_success=true": 1,
		"types[]=invoice.paid&types[]=charge.succeeded": 2, "types[0]=invoice.paid&types[1]=charge.succeeded": 2,
		fmt.Sprint("created[gt]=", events[2].Created.Unix()): len(events) - 3, fmt.Sprint("created[lte]=", events[2].Created.Unix()): 3,
		fmt.Sprint("created=", events[2].Created.Unix()): 1,
	} {
		equal(t, query, s.get("events?limit=100&"+query).at("data.#"), want)
	}
	equal(t, "21 types", s.call("GET", "events?"+strings.Repeat("types[]=a&", 21), "").Code, 400)
	equal(t, "type and types", s.call("GET", "events?type=a&types[]=a", "").Code, 400)

	since := &stripe.EventListParams{ListParams: stripe.ListParams{EndingBefore: &events[0].ID, Limit: new(int64(4))}}
	later := all(t, s.client().V1Events.List(t.Context(), since).All(t.Context()))
	if !slices.EqualFunc(later, events[1:], func(a *stripe.Event, b *stripesim.Event) bool { return a.ID == b.ID }) {
		t.Errorf("ending_before gave %d events, not the %d later ones in order", len(later), len(events)-1)
	}

	s.wait(30 * 24 * time.Hour)
	s.has(s.get("events"), "data.#", 0)
	equal(t, "an expired event", s.call("GET", "events/"+events[0].ID, "").Code, 404)
}

func TestALostEventIsNeverListed(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	s.LoseEvents(func(e *stripesim.Event) bool { return e.Type == "checkout.session.completed" })
	p := s.buy("price_pack")
	s.has(s.get("events?type=checkout.*"), "data.#", 0)
	s.has(s.get("checkout/sessions/"+p.Session), "payment_status", "paid")
}
