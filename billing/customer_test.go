package billing_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

func TestPayloadsOnlySayWhereToLook(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, version := range []string{"2022-11-15", "2025-03-31.basil", stripesim.LatestVersion} {
		p := s.buy(s.user(version), pro)
		check(s.sim.ChangePlan(p.Subscription, premium))
		for _, e := range slices.Backward(s.news()) {
			same(t, e.Type, http.StatusOK, s.post(e.Body(version)))
		}
		s.want(version, state{1000, true, []string{"api", "sso"}})
	}
}

func TestInvoiceMayOutrunTheSessionThatNamesTheUser(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.visitor("ann")
	p := s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pro}}, stripesim.PayOptions{})
	must(s.sim.Subscribe(p.Customer, premium, nil, stripesim.PayOptions{}))
	s.deliver(slices.DeleteFunc(s.news(), func(e *stripesim.Event) bool { return e.Type == "checkout.session.completed" })...)
	s.want("ann", state{4000, true, []string{"api", "sso"}})
}

func TestOneAccountsCustomersAreJoined(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.visitor("ann")
	first := s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{premium}}, stripesim.PayOptions{})
	second := s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pro}}, stripesim.PayOptions{})
	var wg sync.WaitGroup
	for _, e := range s.news() {
		wg.Go(func() { s.deliver(e) })
	}
	wg.Wait()
	s.want("ann", state{4000, true, []string{"api", "sso"}})

	check(s.sim.Cancel(first.Subscription))
	s.deliverNew()
	s.want("ann", state{4000, true, []string{"api"}})

	check(s.sim.DeleteCustomer(second.Customer))
	s.deliverNew()
	s.want("ann", state{Credits: 4000})
}

func TestCustomerThatMovesLeavesItsOldAccount(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	s.buy(customer, pro)
	s.deliverNew()
	s.exec(`update users set customer = null`)
	s.exec(`insert into users (id, customer) values ('bob', $1)`, customer)
	check(s.settle("customer", customer))
	s.want("ann", state{Credits: 1000})
	s.want("bob", state{0, true, []string{"api"}})
}

func TestPastDueFollowsThePolicy(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	p := s.checkout(stripesim.SessionParams{Customer: s.user("ann"), Prices: []string{pro}}, stripesim.PayOptions{PeriodsAgo: 1})
	must(s.sim.Renew(p.Subscription, false))
	s.deliverNew()
	same(t, "access by default", true, s.state("ann").Access)
	s.restart(func(c *config) { c.Policy.PastDue = billing.PastDueRevoke })
	check(s.settle("customer", p.Customer))
	same(t, "access under PastDueRevoke", false, s.state("ann").Access)
}

func TestScheduledCancellationInBothBillingModes(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for _, classic := range []bool{false, true} {
		p := s.checkout(stripesim.SessionParams{Customer: s.user(fmt.Sprint(classic)), Prices: []string{pro}}, stripesim.PayOptions{Classic: classic})
		check(s.sim.ScheduleCancel(p.Subscription))
		s.deliverNew()
		c, end := s.customers[len(s.customers)-1], s.sim.Customer(p.Customer).Subscriptions[0].PeriodEnd
		same(t, "CancelAt", end, c.Subscriptions[0].CancelAt)
		same(t, "PeriodEnd", end, c.PeriodEnd(pro))
		same(t, "subscriptions to another price", nil, c.Active(premium))
	}
}

func TestPartialListIsNeverApplied(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) { c.MaxAttempts = 1 })
	customer := s.user("ann")
	s.buy(customer, pro)
	s.deliverNew()
	features := []string{"api"}
	for i := range 150 {
		features = append(features, fmt.Sprintf("f%03d", i))
	}
	check(s.sim.SetExtraFeatures(customer, features[1:]))
	summary := s.news()[0]

	for _, fault := range []stripesim.Fault{stripesim.RateLimited, stripesim.ServerError, stripesim.Dropped} {
		s.before.Store(new(func(c *stripesim.Call) stripesim.Fault {
			if strings.Contains(c.Query, "starting_after") {
				return fault
			}
			return stripesim.NoFault
		}))
		same(t, "status", http.StatusServiceUnavailable, s.send(summary))
		s.want("ann", state{1000, true, []string{"api"}})
	}
	// One attempt was allowed, so this shows that an outage uses none.
	s.before.Store(nil)
	s.deliver(summary)
	s.want("ann", state{1000, true, features})
}

func TestOddAnswerNeverMeansHasNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	s.buy(customer, pro)
	s.deliverNew()
	key, stripe := s.cfg.APIKey, s.sim.Handler(stripesim.Hooks{})
	for _, path := range []string{"/v1/subscriptions", "/v1/entitlements/active_entitlements"} {
		for _, answer := range []struct {
			status int
			body   string
		}{
			{200, `{}`},
			{200, `<html>`},
			{200, `{"object":"list"}`},
			{200, `{"object":"list","data":[],"has_more":true}`},
			{200, `{"object":"list","data":[null],"has_more":false}`},
			{200, `{"object":"list","data":[{"id":"x"}],"has_more":true}`},
			{302, ``},
			{401, `{"error":{"message":"Invalid API Key provided: ` + key + `"}}`},
			{404, `{"error":{"code":"resource_missing","message":"No such customer"}}`},
			{502, `Bad Gateway`},
		} {
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != path {
					stripe.ServeHTTP(w, r)
					return
				}
				w.WriteHeader(answer.status)
				_, _ = io.WriteString(w, answer.body)
			}))
			s.restart(func(c *config) { c.APIBase = proxy.URL })
			if err := s.settle("customer", customer); err == nil || strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), path) {
				t.Errorf("%s answering %v: got %v", path, answer, err)
			}
			s.want("ann", state{1000, true, []string{"api"}})
			proxy.Close()
		}
	}
}

func TestChangeDuringAReadIsReadAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) { c.Inbox = true })
	p := s.buy(s.user("ann"), pro)
	s.deliverNew()
	var once sync.Once
	s.after.Store(new(func(c *stripesim.Call) stripesim.Fault {
		if c.Path == "/v1/subscriptions" {
			once.Do(func() {
				check(s.sim.Cancel(p.Subscription))
				s.deliverNew()
			})
		}
		return stripesim.NoFault
	}))
	s.drain()
	s.want("ann", state{Credits: 1000})
}

func TestNoConnectionIsHeldDuringAStripeCall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	customer := s.user("ann")
	p := s.buy(customer, pro)
	s.before.Store(new(func(c *stripesim.Call) stripesim.Fault {
		var open int
		check(s.pool.QueryRow(t.Context(), `select count(*) from pg_stat_activity
			where datname = current_database() and state = 'idle in transaction'`).Scan(&open))
		same(t, "transactions open during "+c.Path, 0, open)
		return stripesim.NoFault
	}))
	check(s.settle("customer", customer))
	check(s.settle("payment", p.Invoice))
	s.want("ann", state{1000, true, []string{"api"}})
}

func TestHandlersOfOneAccountCommitOneAtATime(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) {
		// Reading and then writing loses updates unless the account is locked.
		c.Payment = func(ctx context.Context, tx pgx.Tx, p billing.Payment) error {
			var credits int64
			if err := tx.QueryRow(ctx, `select credits from users, pg_sleep(0.005) where id = $1`, p.Account).Scan(&credits); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, `update users set credits = $2 where id = $1`, p.Account, credits+1)
			return err
		}
	})
	customer := s.user("ann")
	var wg sync.WaitGroup
	for range 16 {
		session := s.buy(customer, pack).Session
		wg.Go(func() { check(s.settle("payment", session)) })
	}
	wg.Wait()
	s.want("ann", state{Credits: 16})
}

func TestSignupSharesItsReads(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var reads atomic.Int64
	s.before.Store(new(func(*stripesim.Call) stripesim.Fault { reads.Add(1); return stripesim.NoFault }))
	signUp := func(user string) (events int64) {
		s.visitor(user)
		s.checkout(stripesim.SessionParams{Reference: user, Prices: []string{pro}}, stripesim.PayOptions{BornIncomplete: true})
		burst := s.news()
		s.deliver(burst...)
		s.drain()
		s.want(user, state{1000, true, []string{"api"}})
		return int64(len(burst))
	}
	// Subscriptions, entitlements, the session and the invoice are four reads.
	const refetch = 4
	if events := signUp("one by one"); 4*reads.Load() > events*refetch {
		t.Errorf("%d events in turn took %d reads, over a quarter of a refetch for each", events, reads.Load())
	}
	reads.Store(0)
	s.restart(func(c *config) { c.Inbox = true })
	signUp("together")
	// The session is read twice unless the customer is done before the invoice needs it.
	if n := reads.Load(); n > refetch+1 {
		t.Errorf("a burst that was stored before it was worked took %d reads", n)
	}
}
