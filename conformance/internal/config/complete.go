package config

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxInstances = 16
	maxAmount    = 99_999_999 // Stripe's own limit
	maxCredits   = 1e15       // so that sums of them fit an int64
)

var (
	apiVersion = regexp.MustCompile(`^\d{4}-\d\d-\d\d(\.[a-z]+)?$`)
	eventType  = regexp.MustCompile(`^[a-z0-9_]+(\.[a-z0-9_]+)+$`)
	priceID    = regexp.MustCompile(`^[\w-]+$`)
)

// wiring names the variables through which an app finds the suite.
var wiring = strings.Fields("PORT DATABASE_URL STRIPE_API_BASE STRIPE_SECRET_KEY STRIPE_WEBHOOK_SECRET")

// billingEvents catches slips in stripe.events, where one would silently unsubscribe the app.
// A type that is unlike all of these is taken on trust.
var billingEvents = strings.Fields(`
	charge.dispute.closed charge.dispute.created charge.dispute.funds_reinstated
	charge.dispute.funds_withdrawn charge.refunded charge.succeeded
	checkout.session.async_payment_failed checkout.session.async_payment_succeeded
	checkout.session.completed checkout.session.expired customer.created
	customer.subscription.created customer.subscription.deleted customer.subscription.updated
	entitlements.active_entitlement_summary.updated invoice.paid invoice.payment_failed
	invoice.payment_succeeded payment_intent.succeeded refund.created refund.updated`)

// complete applies the defaults and the rules that a value's type does not express.
func (r *reader) complete(c *Config) {
	r.completeApp(&c.App)
	r.completeStripe(&c.Stripe)
	r.completeDatabase(c)
	r.checkCatalog(c)
	if c.Actions.Account == nil {
		r.fail("actions.account", `missing; say how to create a user, such as {sql: "insert into users (id) values (${account})"}`)
	}
	for i, call := range c.Remote {
		method, path, ok := splitRequest(call, "POST")
		if !ok || !strings.HasPrefix(path, "/sink/") && !strings.HasPrefix(path, "/v1/") {
			r.fail(index("remote", i), `wanted a call such as "POST /sink/receipt" or "POST /v1/customers/*/balance_transactions", found %q`, call)
		}
		c.Remote[i] = method + " " + path
	}
	c.Skip = r.byCheckID("skip", c.Skip)
	c.KnownFailing = r.byCheckID("known_failing", c.KnownFailing)
}

func (r *reader) completeApp(a *App) {
	instances := 2
	switch {
	case a.Start == "" && a.URL == "":
		r.fail("app.start", "missing; give the command that starts the app on $PORT, or app.url for one that is running")
	case a.Start != "" && a.URL != "":
		r.fail("app.url", "give app.start or app.url, not both")
	case a.URL != "":
		instances = 1
		a.URL = strings.TrimRight(a.URL, "/")
		if u, err := url.Parse(a.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			r.fail("app.url", "wanted an address such as http://127.0.0.1:3000, found %q", a.URL)
		}
	}
	if _, given := r.lines["app.instances"]; !given || a.URL != "" {
		a.Instances = instances
	}
	if a.Instances < 1 || a.Instances > maxInstances {
		r.fail("app.instances", "wanted a number from 1 to %d", maxInstances)
	}
	if a.Webhook == "" {
		r.fail("app.webhook", "missing; give the path that takes Stripe's events, such as /stripe/webhook")
	} else if _, err := url.Parse(a.Webhook); err != nil || a.Webhook[0] != '/' {
		r.fail("app.webhook", "wanted a path that starts with /, such as /stripe/webhook, found %q", a.Webhook)
	}
	a.Recovery = cmp.Or(a.Recovery, 2*time.Second)
	for name, value := range a.Env {
		if name == "" || strings.Contains(name, "=") {
			r.fail("app.env."+name, "not a variable's name; write NAME: value")
		}
		// A slip here would be empty, and the app would fall back on its usual database or on Stripe.
		Expand(value, func(used string) string {
			_, inherited := os.LookupEnv(used)
			if near := within(len(used)/6, strings.ToUpper(used), wiring); near != "" && near != used && !inherited {
				r.fail("app.env."+name, "%s is not set; %s", used, meant(near))
			}
			return ""
		})
	}
}

func (r *reader) completeStripe(s *Stripe) {
	version := func(key string, v *string) {
		if *v = strings.ToLower(*v); !apiVersion.MatchString(*v) {
			r.fail(key, "wanted a Stripe API version such as 2025-03-31.basil, found %q", *v)
		}
	}
	if s.APIVersion != "" {
		version("stripe.api_version", &s.APIVersion)
	}
	for i := range s.AlsoVersions {
		version(index("stripe.also_versions", i), &s.AlsoVersions[i])
	}

	if slices.Contains(s.Events, "*") {
		s.Events = nil
	} else if s.Events != nil && len(s.Events) == 0 {
		r.fail("stripe.events", "the list is empty, so the app would get no events; leave it out to send all")
	}
	for i, event := range s.Events {
		s.Events[i] = strings.ToLower(event)
		if near := within(2, s.Events[i], billingEvents); near != "" && near != s.Events[i] {
			r.fail(index("stripe.events", i), "unknown event type %q; %s", event, meant(near))
		} else if !eventType.MatchString(s.Events[i]) {
			r.fail(index("stripe.events", i), "wanted one whole event type, such as invoice.paid, found %q", event)
		}
	}

	s.Listen = r.address("stripe.listen", s.Listen)
	s.WebhookSecret = cmp.Or(s.WebhookSecret, DefaultWebhookSecret)
	s.SecretKey = cmp.Or(s.SecretKey, DefaultSecretKey)
	if !strings.HasPrefix(s.SecretKey, "sk_test_") && !strings.HasPrefix(s.SecretKey, "rk_test_") {
		r.fail("stripe.secret_key", "wanted a made-up key that starts with sk_test_; a live key is never accepted")
	}
}

func (r *reader) completeDatabase(c *Config) {
	c.DatabaseListen = r.address("database_listen", c.DatabaseListen)
	if c.Database == "" {
		return
	}
	// Variables keep a password out of the file. For the same reason no message shows the value.
	unset := false
	c.Database = Expand(c.Database, func(name string) string {
		value := os.Getenv(name)
		if value == "" {
			unset = true
			r.fail("database", "the environment variable %s is not set", name)
		}
		return value
	})
	if !unset && !strings.HasPrefix(c.Database, "postgres://") && !strings.HasPrefix(c.Database, "postgresql://") {
		r.fail("database", "wanted a postgres:// URL; leave it out to get a throwaway PostgreSQL")
	}
}

// address puts a bare port on loopback.
func (r *reader) address(key, text string) string {
	if text == "" {
		return ""
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		port = text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		r.fail(key, "wanted a port or an address such as 127.0.0.1:12111, found %q", text)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}

func (r *reader) checkCatalog(c *Config) {
	if len(c.Catalog) == 0 {
		r.fail("catalog", "missing; list what the app sells, such as - {price: price_pack, amount: 1000, credits: 500}")
	}
	needsName := c.Actions.Checkout.Uses("plan") || c.Actions.SuccessPage.Uses("plan")
	seen := map[string]int{}
	for i, item := range c.Catalog {
		key := index("catalog", i)
		switch {
		case !priceID.MatchString(item.Price):
			r.fail(key+".price", "wanted the price's id as the app knows it, such as price_pro, found %q", item.Price)
		case seen[item.Price] > 0:
			r.fail(key+".price", "%s is already listed on line %d", item.Price, seen[item.Price])
		}
		seen[item.Price] = r.line(key)
		if item.Product != "" && !priceID.MatchString(item.Product) {
			r.fail(key+".product", "wanted the product's id, such as prod_pro, found %q", item.Product)
		}
		if _, given := r.lines[key+".amount"]; !given || item.Amount > maxAmount {
			r.fail(key+".amount", "wanted the price in cents, from 0 to %d", maxAmount)
		}
		if item.Credits > maxCredits {
			r.fail(key+".credits", "more than %d, the limit", int64(maxCredits))
		}
		if needsName && item.Name == "" {
			r.fail(key+".name", "missing, though an action uses ${plan}")
		}
		if item.Interval == "" && len(item.Features) > 0 {
			r.fail(key+".features", "Stripe grants features through subscriptions only; add an interval or remove them")
		}
		for _, feature := range item.Features {
			if feature == "" || strings.Contains(feature, ",") {
				r.fail(key+".features", "wanted a list of lookup keys, such as [reports, api], found %q", feature)
			}
		}
	}
}

func (r *reader) byCheckID(key string, reasons map[string]string) map[string]string {
	byID := map[string]string{}
	for name, reason := range reasons {
		id, err := CheckID(name)
		if err != nil {
			r.fail(key+"."+name, "%v", err)
		}
		byID[id] = reason
	}
	return byID
}
