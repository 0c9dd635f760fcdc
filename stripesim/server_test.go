package stripesim_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

func (s *shop) keyed(key, path, form string) string {
	w := s.call("POST", path, form, "Idempotency-Key", key)
	if w.Header().Get("Idempotent-Replayed") == "true" {
		return fmt.Sprint(w.Code, " replayed")
	}
	return fmt.Sprint(w.Code)
}

func TestAKeyLastsADay(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	equal(t, "first", s.keyed("k", "customers", "name=a&email=b"), 200)
	s.wait(24*time.Hour - time.Second)
	equal(t, "in another order", s.keyed("k", "customers", "email=b&name=a"), "200 replayed")
	equal(t, "on another route", s.keyed("k", "products", "name=a&email=b"), 400)
	s.wait(time.Second)
	equal(t, "a day later", s.keyed("k", "customers", "name=a&email=b"), 200)
	s.ExpireKeys("other")
	equal(t, "after another key expired", s.keyed("k", "customers", "name=a&email=b"), "200 replayed")
	s.ExpireKeys()
	equal(t, "after all expired", s.keyed("k", "customers", "name=a&email=b"), 200)
	s.has(s.get("customers"), "data.#", 3)
	s.has(decode(t, s.last("customer.created").Body("")), "request.idempotency_key", "k")
	equal(t, "too long", s.keyed(strings.Repeat("k", 256), "customers", ""), 400)
}

func TestAKeySavesFailuresOnceExecutionHasBegun(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	const declined = "amount=500&currency=usd&confirm=true&payment_method=pm_card_chargeDeclined"
	equal(t, "a decline", s.keyed("a", "payment_intents", declined), 402)
	equal(t, "again", s.keyed("a", "payment_intents", declined), "402 replayed")
	s.has(s.get("charges"), "data.#", 1, "data.0.status", "failed")
	equal(t, "a missing parameter", s.keyed("b", "payment_intents", "amount=500"), 400)
	equal(t, "mended", s.keyed("b", "payment_intents", "amount=500&currency=usd"), 200)
}

func TestAKeyInUseIsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(t, stripesim.Config{Latency: time.Second})
		var first sync.WaitGroup
		first.Go(func() { equal(t, "the first", s.keyed("k", "customers", ""), 200) })
		synctest.Wait()
		w := s.call("POST", "customers", "", "Idempotency-Key", "k")
		equal(t, "status", w.Code, 409)
		s.has(decode(t, w.Body.Bytes()), "error.code", "idempotency_key_in_use")
		first.Wait()
	})
}

func TestTheSinkTakesEffectOncePerKey(t *testing.T) {
	s, effects := newShop(t, stripesim.Config{}), 0
	s.hooks.After = func(c *stripesim.Call) stripesim.Fault {
		if c.Executed {
			effects++
		}
		return stripesim.NoFault
	}
	var got []string
	for _, call := range [][2]string{{"k", "a"}, {"k", "a"}, {"k", "b"}, {"", "a"}, {"", "a"}} {
		got = append(got, s.keyed(call[0], "/sink/receipt", call[1]))
	}
	equal(t, "replies", got, []string{"200", "200 replayed", "400", "200", "200"})
	equal(t, "effects", effects, 3)
}

func TestAFaultBeforeHasNoEffectAndAFaultAfterKeepsIt(t *testing.T) {
	for fault, status := range map[stripesim.Fault]int{stripesim.RateLimited: 429, stripesim.ServerError: 500, stripesim.Dropped: -1} {
		hook := func(c *stripesim.Call) stripesim.Fault {
			if c.Method == http.MethodPost {
				return fault
			}
			return stripesim.NoFault
		}
		for customers, hooks := range []stripesim.Hooks{{Before: hook}, {After: hook}} {
			s := newShop(t, stripesim.Config{})
			s.hooks = hooks
			_, err := s.client().V1Customers.Create(t.Context(), nil)
			equal(t, "status", statusOf(err), status)
			s.has(s.get("customers"), "data.#", customers)
		}
	}
}

func TestTheSDKsRetryOfALostReplyIsAReplay(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	s.hooks.After = func(c *stripesim.Call) stripesim.Fault {
		if c.Executed && c.Method == http.MethodPost {
			return stripesim.Dropped
		}
		return stripesim.NoFault
	}
	c := must(newClient(s.APIKey(), s.listen(), 1).V1Customers.Create(t.Context(), &stripe.CustomerCreateParams{Name: new("once")}))
	s.has(s.get("customers"), "data.#", 1, "data.0.id", c.ID)
}

func TestAHeldReplyIsStaleAndBlocksNobody(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	id := s.buy("price_pro").Subscription
	s.hooks.After = func(*stripesim.Call) stripesim.Fault {
		s.do(s.Cancel(id))
		return stripesim.NoFault
	}
	s.has(s.get("subscriptions/"+id), "status", "active")
	s.hooks.After = nil
	s.has(s.get("subscriptions/"+id), "status", "canceled")
}

func TestRateLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(t, stripesim.Config{RateLimit: 5, EndpointRateLimit: 2})
		var got []string
		for path := range strings.FieldsSeq("prices prices prices charges charges events") {
			w := s.call("GET", path, "")
			got = append(got, fmt.Sprint(w.Code, w.Header().Get("Stripe-Rate-Limited-Reason")))
		}
		equal(t, "replies", got, "[200 200 429endpoint-rate 200 200 429global-rate]")
		equal(t, "reads", s.Reads(), 6)
		equal(t, "a write", s.keyed("k", "customers", ""), 429)
		time.Sleep(time.Second)
		equal(t, "a second later", s.keyed("k", "customers", ""), 200)
	})
}

// The race detector judges this too: objects are rendered outside the lock while they change.
func TestReadersAndWritersAtOnce(t *testing.T) {
	s := openShop(t, stripesim.Config{})
	s.version = "2020-08-27"
	p := s.buy("price_pro")
	var group sync.WaitGroup
	for _, path := range []string{
		"events", "subscriptions?expand[]=data.latest_invoice.payment_intent", "invoices", "payment_intents", "customers?expand[]=data.subscriptions",
	} {
		group.Go(func() {
			for range 10 {
				equal(t, path, s.call("GET", path, "").Code, 200)
			}
		})
	}
	for range 10 {
		paid, _ := s.InvoicePayment(must(s.Renew(p.Subscription, true)))
		s.do(s.FailRefund(must(s.Refund(paid.Charge, 1))))
	}
	group.Wait()
	equal(t, "paid periods", len(s.Customer(p.Customer).Subscriptions[0].PaidPeriods), 11)
}
