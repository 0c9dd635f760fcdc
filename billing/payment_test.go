package billing_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

func TestOnePaymentHasOneEffectByEveryRoad(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	p := s.buy(s.user("ann"), pack)
	completed := only(s.news(), "checkout.session.completed")
	var wg sync.WaitGroup
	for range 3 {
		twin := s.sim.Twin(completed)
		wg.Go(func() { s.deliver(completed) })
		wg.Go(func() { s.deliver(twin) })
		wg.Go(func() { must(s.Fulfill(t.Context(), p.Session)) })
	}
	wg.Wait()
	s.sim.Twin(completed)
	must(s.CatchUp(t.Context(), s.cfg.Since))
	s.drain()

	s.want("ann", state{Credits: 500})
	if len(s.payments) != 1 || !s.payments[0].First || s.payments[0].ID != p.Session {
		t.Errorf("Payment ran with %+v, want one first run for the session", s.payments)
	}
}

func TestSubscriptionGrantsOncePerInvoice(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	p := s.checkout(stripesim.SessionParams{Customer: s.user("ann"), Prices: []string{pro}}, stripesim.PayOptions{PeriodsAgo: 1})
	renewal := must(s.sim.Renew(p.Subscription, true))
	events := s.news()
	slices.Reverse(events)
	s.deliver(events...)

	s.want("ann", state{2000, true, []string{"api"}})
	var got []string
	for _, p := range s.payments {
		got = append(got, p.ID+" "+p.Reason)
		if line := p.Lines[0]; !line.PeriodEnd.After(line.PeriodStart) || line.Product == "" || p.Subscription == "" {
			t.Errorf("incomplete payment %+v", p)
		}
	}
	same(t, "payments", []string{renewal + " subscription_cycle", p.Invoice + " subscription_create"}, got)

	paid, _ := s.sim.InvoicePayment(renewal)
	must(s.sim.Refund(paid.Charge, 500))
	s.deliverNew()
	s.want("ann", state{1750, true, []string{"api"}})
}

func TestReversalsFollowThePolicy(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		policy billing.Policy
		want   []int64
	}{
		"default":            {billing.Policy{}, []int64{350, 500, 0, 500, 450, 0, 0, 0}},
		"full only, on loss": {billing.Policy{Refunds: billing.RefundsFullOnly, Disputes: billing.DisputesOnLoss}, []int64{500, 500, 500, 500, 500, 0, 500, 0}},
		"ignored":            {billing.Policy{Refunds: billing.RefundsIgnored, Disputes: billing.DisputesIgnored}, []int64{500, 500, 500, 500, 500, 500, 1000, 1000}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, func(c *config) { c.Policy = tt.policy })
			customer := s.user("ann")
			charge := s.buy(customer, pack).Charge
			var id string
			var got []int64
			for _, step := range []func(){
				func() { id = must(s.sim.Refund(charge, 300)) },
				func() { check(s.sim.FailRefund(id)) },
				func() { id = must(s.sim.Dispute(charge)) },
				func() { check(s.sim.CloseDispute(id, true)) },
				func() { must(s.sim.Refund(charge, 101)) },
				func() { must(s.sim.Refund(charge, 0)) },
				func() { id = must(s.sim.Dispute(s.buy(customer, pack).Charge)) },
				func() { check(s.sim.CloseDispute(id, false)) },
			} {
				step()
				s.deliverNew()
				got = append(got, s.state("ann").Credits)
			}
			same(t, "balances", tt.want, got)
		})
	}
}

func TestRefundMayComeBeforeItsPurchase(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	must(s.sim.Refund(s.buy(s.user("ann"), pack).Charge, 400))
	events := s.news()
	s.deliver(only(events, "charge.refunded"))
	s.want("ann", state{Credits: 300})
	s.deliver(events...)
	s.want("ann", state{Credits: 300})
}

func TestRefundKeepsTheFirstPriceAndAccount(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	p := s.buy(customer, pack)
	s.deliverNew()

	s.credits[pack] = 9000
	s.exec(`update users set customer = null`)
	s.exec(`insert into users (id, customer) values ('bob', $1)`, customer)
	must(s.sim.Refund(p.Charge, 500))
	s.deliverNew()
	s.want("ann", state{Credits: 250})
	s.want("bob", state{})
	if last := s.payments[len(s.payments)-1]; last.First || last.Kept != 500 || last.Amount != 1000 {
		t.Errorf("the refund ran Payment with %+v", last)
	}
}

func TestOnlyMoneyOrAFreeOrderGrants(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	order := stripesim.SessionParams{Customer: s.user("ann"), Prices: []string{pack}}
	good := s.checkout(order, stripesim.PayOptions{Delayed: true})
	bad := s.checkout(order, stripesim.PayOptions{Delayed: true})
	s.checkout(stripesim.SessionParams{Customer: order.Customer, Setup: true}, stripesim.PayOptions{})
	s.deliverNew()
	s.want("ann", state{})

	check(s.sim.Settle(good.Session, true))
	check(s.sim.Settle(bad.Session, false))
	s.deliverNew()
	s.want("ann", state{Credits: 500})

	s.checkout(order, stripesim.PayOptions{Free: true})
	s.deliverNew()
	s.want("ann", state{Credits: 1000})
}

func TestGuestIsKnownByReference(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.visitor("ann")
	s.checkout(stripesim.SessionParams{Guest: true, Email: "ann@example.com", Reference: "ann", Prices: []string{pack}}, stripesim.PayOptions{})
	s.deliverNew()
	s.want("ann", state{Credits: 500})
	if p := s.payments[0]; p.Customer != "" || p.Email != "ann@example.com" {
		t.Errorf("the guest's payment is %+v", p)
	}
}

func TestEveryLineIsRead(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, interval := range []string{"", "month"} {
		var prices []string
		for i := range 12 {
			price := fmt.Sprint("price_", interval, i)
			check(s.sim.AddPrice(stripesim.Price{ID: price, Amount: 100, Interval: interval}))
			prices, s.credits[price] = append(prices, price), 1
		}
		s.buy(s.user("ann"+interval), prices...)
		s.deliverNew()
		s.want("ann"+interval, state{Credits: 12, Access: interval != ""})
	}
	same(t, "items", 12, len(s.customers[len(s.customers)-1].Subscriptions[0].Items))
}

func TestOthersSalesChangeNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.visitor("ann")
	must(s.sim.Refund(s.buy("", pack).Charge, 0))
	s.buy("", pro)
	s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pack}, Account: "acct_other"}, stripesim.PayOptions{})
	s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pack}, OtherMode: true}, stripesim.PayOptions{})
	s.restart(func(c *config) { c.Connected = func(string) bool { return true } })
	s.deliverNew()
	if len(s.payments)+len(s.customers) > 0 {
		t.Errorf("callbacks ran with %+v and %+v", s.payments, s.customers)
	}
	same(t, "an audit's differences", nil, must(s.operator().Audit(t.Context(), billing.AuditOptions{})).Differences)
}

func TestNotYetGrantsNothingUntilThereIsAnAccount(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) {
		c.Account = func(ctx context.Context, tx pgx.Tx, b billing.Buyer) (string, error) {
			id, err := findUser(ctx, tx, b)
			if errors.Is(err, billing.NotOurs) {
				return "", billing.NotYet
			}
			return id, err
		}
	})
	p := s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pro}}, stripesim.PayOptions{})
	completed := only(s.news(), "checkout.session.completed")
	same(t, "status", http.StatusServiceUnavailable, s.send(completed))
	same(t, "success page", billing.Fulfillment{Status: billing.Pending}, must(s.Fulfill(t.Context(), p.Session)))

	s.visitor("ann")
	s.deliver(completed)
	s.want("ann", state{1000, true, []string{"api"}})

	// The link may be gone before the cancellation arrives.
	s.restart(func(c *config) {
		c.Account = func(context.Context, pgx.Tx, billing.Buyer) (string, error) { return "", billing.NotYet }
	})
	check(s.sim.Cancel(p.Subscription))
	s.deliverNew()
	s.want("ann", state{Credits: 1000})
}

func TestMisuseGrantsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	sound := s.cfg
	customer := s.user("ann")
	grants := func(amounts ...int64) func(*config) {
		return func(c *config) {
			c.Payment = func(ctx context.Context, _ pgx.Tx, p billing.Payment) (err error) {
				for _, full := range amounts {
					_, err = p.Grant(ctx, "credits", full)
				}
				return err
			}
		}
	}
	for want, change := range map[string]func(*config){
		"called twice": grants(1, 1),
		"zero or more": grants(-1),
		"an empty id": func(c *config) {
			c.Account = func(context.Context, pgx.Tx, billing.Buyer) (string, error) { return "", nil }
		},
	} {
		s.cfg = sound
		s.restart(change)
		p := s.buy(customer, pack)
		if err := s.settle("payment", p.Session); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		same(t, "grants", 0, must(s.pool.Exec(t.Context(), `select from tillproof.grants where payment = $1`, p.Session)).RowsAffected())
	}
}

func TestThinEventsAreFollowedToTheirObjects(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	thin := func(eventType, objectType, id string) {
		t.Helper()
		same(t, eventType, http.StatusOK, s.post(fmt.Appendf(nil, `{"id":"evt_test_%s","object":"v2.core.event","type":"v1.%s",
			"created":"2026-01-02T03:04:05Z","livemode":false,"related_object":{"id":%q,"type":%q}}`, id, eventType, id, objectType)))
	}
	p := s.buy(s.user("ann"), pro)
	thin("checkout.session.completed", "checkout.session", p.Session)
	s.want("ann", state{1000, true, []string{"api"}})
	must(s.sim.Refund(p.Charge, 0))
	thin("charge.refunded", "charge", p.Charge)
	check(s.sim.Cancel(p.Subscription))
	thin("customer.subscription.deleted", "subscription", p.Subscription)
	s.want("ann", state{})
}

func TestFulfill(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	order := stripesim.SessionParams{Customer: customer, Prices: []string{pack}}
	failed := s.checkout(order, stripesim.PayOptions{Delayed: true}).Session
	check(s.sim.Settle(failed, false))
	done := billing.Fulfillment{Status: billing.Fulfilled, Account: "ann"}
	for _, tt := range []struct {
		name, session string
		want          billing.Fulfillment
	}{
		{"open", must(s.sim.NewSession(order)), billing.Fulfillment{Status: billing.Unpaid}},
		{"failed", failed, billing.Fulfillment{Status: billing.Unpaid}},
		{"delayed", s.checkout(order, stripesim.PayOptions{Delayed: true}).Session, billing.Fulfillment{Status: billing.Pending, Account: "ann"}},
		{"pack", s.buy(customer, pack).Session, done},
		{"plan", s.buy(customer, pro).Session, done},
		{"setup", s.checkout(stripesim.SessionParams{Customer: customer, Setup: true}, stripesim.PayOptions{}).Session, done},
	} {
		for range 2 {
			same(t, tt.name, tt.want, must(s.Fulfill(t.Context(), tt.session)))
		}
	}
	s.want("ann", state{1500, true, []string{"api"}})

	for _, id := range []string{"", "cs_test_none", "cs_../../customers", "cs_a?b", customer, s.buy("", pack).Session} {
		if _, err := s.Fulfill(t.Context(), id); !errors.Is(err, billing.ErrUnknownSession) {
			t.Errorf("Fulfill(%q) = %v", id, err)
		}
	}
	reads := s.sim.Reads()
	s.drain()
	same(t, "reads for work left by unknown ids", reads, s.sim.Reads())
}

func TestARefundGrantsNothingUnderANewName(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	p := s.buy(s.user("ann"), pack)
	s.deliverNew()
	bonus := int64(-1)
	s.restart(func(c *config) {
		c.Payment = func(ctx context.Context, _ pgx.Tx, p billing.Payment) (err error) {
			bonus, err = p.Grant(ctx, "bonus", 100)
			return err
		}
	})
	must(s.sim.Refund(p.Charge, 300))
	s.deliverNew()
	same(t, "bonus", 0, bonus)
}
