package billing_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tillproof/tillproof/billing"
)

func TestUnsafeConfigIsRefused(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for want, change := range map[string]func(*config){
		"API key":           func(c *config) { c.APIKey = "pk_test_1" },
		"signing secret":    func(c *config) { c.Secrets = nil },
		"is empty":          func(c *config) { c.Secrets = []string{""} },
		"Account":           func(c *config) { c.Account = nil },
		"Payment, Customer": func(c *config) { c.Payment, c.Customer = nil, nil },
		"Since is required": func(c *config) { c.Since = time.Time{} },
		"fixed date":        func(c *config) { c.Since = time.Now().Add(-time.Hour) },
		"Policy":            func(c *config) { c.Policy.Refunds = -1 },
		"negative":          func(c *config) { c.RateLimit = -1 },
		"APIBase":           func(c *config) { c.APIBase = "127.0.0.1:1" },
	} {
		cfg := s.cfg
		change(&cfg)
		if _, err := billing.New(s.store, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestOneCallbackReadsOnlyWhatItNeeds(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) { c.Payment, c.Since, c.SkipEntitlements = nil, time.Time{}, true })
	p := s.buy(s.user("ann"), pro)
	same(t, "success page", billing.Fulfillment{Status: billing.Fulfilled, Account: "ann"}, must(s.Fulfill(t.Context(), p.Session)))
	s.deliver(only(s.news(), "invoice.paid"))
	s.want("ann", state{Access: true})
	same(t, "reads: the session, the subscriptions and their origin", 3, s.sim.Reads())
}
