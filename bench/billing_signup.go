package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

// signups counts the reads that one subscription through Checkout costs.
func (b *billingBench) signups(ctx context.Context) error {
	var peer float64
	err := b.withShop(ctx, func(s *liveShop) error {
		p, events, err := s.buy("user", "price_pro")
		if err != nil {
			return err
		}
		server := httptest.NewServer(s.refetcher(p))
		defer server.Close()
		s.urls = []string{server.URL}
		err = s.deliver(ctx, events, len(events), 0)
		peer = float64(s.sim.Reads())
		b.note("signup", "events", float64(len(events)))
		b.note("signup, a refetch for each event", "reads", peer)
		return err
	})
	if err != nil {
		return err
	}
	for _, inbox := range []bool{false, true} {
		if err := b.withShop(ctx, func(s *liveShop) error { return b.signup(ctx, s, inbox, peer) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *billingBench) signup(ctx context.Context, s *liveShop, inbox bool, peer float64) error {
	s.config.Inbox = inbox
	if err := s.serve(ctx, 1); err != nil {
		return err
	}
	reads := func(events []*stripesim.Event, inFlight int, gap time.Duration) (float64, error) {
		before := s.sim.Reads()
		err := errors.Join(s.deliver(ctx, events, inFlight, gap), s.await(ctx, `select count(*) = 0 from tillproof.work where kind <> 'job'`))
		return float64(s.sim.Reads() - before), err
	}
	var last stripesim.Purchase
	for _, pace := range []struct {
		name     string
		inFlight int
		gap      time.Duration
	}{{"at once", 100, 0}, {"over a second", 100, time.Second / 14}, {"in turn", 1, 0}} {
		const rounds = 3
		var total float64
		for i := range rounds {
			user := fmt.Sprint(pace.name, i)
			p, events, err := s.buy(user, "price_pro")
			if err != nil {
				return err
			}
			n, err := reads(events, pace.inFlight, pace.gap)
			if err := errors.Join(err, s.await(ctx, `select credits = 1000 and paid from users where id = $1`, user)); err != nil {
				return err
			}
			total, last = total+n, p
		}
		which := fmt.Sprintf("signup, %s, %s", modeName(inbox), pace.name)
		b.note(which, "reads", total/rounds)
		b.note(which, "share of the refetches", total/rounds/peer)
	}
	events, err := s.renew(last)
	if err != nil {
		return err
	}
	n, err := reads(events, len(events), 0)
	b.note("renewal, "+modeName(inbox), "reads", n)
	return err
}

// refetcher answers each event by reading what billing's callbacks are given, in
// as few calls as Stripe allows: the session that names the user, the invoice,
// the subscriptions and the entitlements. It is told the ids for nothing.
func (s *liveShop) refetcher(p stripesim.Purchase) http.Handler {
	backend := stripe.GetBackendWithConfig(stripe.APIBackend, &stripe.BackendConfig{URL: &s.config.APIBase}).(stripe.RawRequestBackend)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, path := range []string{
			"/v1/checkout/sessions/" + p.Session, "/v1/invoices/" + p.Invoice,
			"/v1/subscriptions?status=all&customer=" + p.Customer, "/v1/entitlements/active_entitlements?customer=" + p.Customer,
		} {
			if _, err := backend.RawRequest(http.MethodGet, path, s.config.APIKey, "", &stripe.RawParams{}); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
	})
}
