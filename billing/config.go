package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tillproof/tillproof"
)

// Config sets up [New]. It needs APIKey, Secrets, Account, and at least one of
// Payment (with Since) and Customer.
//
// The three callbacks run inside a transaction that may be rolled back and tried
// again. They must write through tx alone and call no other service: remote
// effects go through the outbox.
type Config[Tx any] struct {
	// APIKey is a secret or restricted key. It decides whether live or test
	// events are handled.
	APIKey string

	// Secrets are the endpoint's signing secrets (whsec_…). List the old and the
	// new one during a roll.
	Secrets []string

	// Since is the moment from which payments are granted here: the cutover from
	// an earlier handler, or any date before a new shop's first sale. An earlier
	// payment is parked until [Operator.Import] has recorded it.
	Since time.Time

	// Account says whose a payment or customer is. It returns the id of one of
	// your accounts, [NotYet] or [NotOurs]. It should only read, because it runs
	// before the account is locked.
	Account func(ctx context.Context, tx Tx, b Buyer) (string, error)

	// Payment runs when a payment is first paid, and whenever a refund or a
	// dispute changes the share of it that you keep. Use [Payment.Grant].
	Payment func(ctx context.Context, tx Tx, p Payment) error

	// Customer gets all that is true of an account now, and should replace what
	// it stored before. It may run when nothing has changed.
	Customer func(ctx context.Context, tx Tx, c Customer) error

	// Policy says what refunds, disputes and failed renewals take away.
	Policy Policy

	// SkipEntitlements saves a read per customer in a shop that does not use
	// Stripe's Entitlements. [Customer.Entitlements] is then always empty.
	SkipEntitlements bool

	// CatchUpEvery is how often one replica looks through Stripe's events for
	// any that never arrived. The default, 30 min, costs at least 1,440 reads a
	// month, of an allowance that can be as low as 10,000.
	CatchUpEvery time.Duration

	// RateLimit is the most calls a second that this process makes to Stripe,
	// whose own limit (100 live, 25 in a sandbox) is shared by all your
	// processes. Renewals and repairs leave a quarter of it to purchases, and
	// spend at most a quarter on one resource, as Stripe limits each endpoint too.
	// Default 40 live and 20 in test mode.
	RateLimit int

	// CallTimeout bounds one call to Stripe. Pages of account-wide lists get six
	// times as long. Default 10 s.
	CallTimeout time.Duration

	// APIBase replaces https://api.stripe.com, to reach a simulator.
	APIBase string

	// Transport carries the calls to Stripe. The default is a copy of
	// [http.DefaultTransport] that keeps more connections open.
	Transport http.RoundTripper

	// These go to the runtime; see [tillproof.Config]. Connected accounts'
	// events reach only the handlers that you add with On.
	Inbox          bool
	Connected      func(account string) bool
	Logger         *slog.Logger
	MeterProvider  metric.MeterProvider
	TracerProvider trace.TracerProvider
	tillproof.Tuning
}

func (c Config[Tx]) checkApp() error {
	switch {
	case len(c.Secrets) == 0:
		return errors.New("billing: Config.Secrets needs the endpoint's signing secret")
	case c.Account == nil:
		return errors.New("billing: Config.Account is required")
	case c.Payment == nil && c.Customer == nil:
		return errors.New("billing: Config needs Payment, Customer or both")
	case c.Payment != nil && c.Since.IsZero():
		return errors.New("billing: Config.Since is required, so that purchases from before it are not granted again")
	case c.Since != c.Since.Round(0): // Only == sees the monotonic reading that time.Now leaves.
		return errors.New("billing: Config.Since must be a fixed date; one from time.Now moves at each restart")
	}
	return c.Policy.check()
}

func (c Config[Tx]) withDefaults() (Config[Tx], tillproof.Mode, error) {
	c.APIKey = strings.TrimSpace(c.APIKey)
	mode, err := tillproof.ModeOf(c.APIKey)
	if err != nil {
		return c, mode, err
	}
	if c.RateLimit < 0 || c.CallTimeout < 0 || c.CatchUpEvery < 0 {
		return c, mode, errors.New("billing: Config.RateLimit, CallTimeout and CatchUpEvery cannot be negative")
	}
	// stripe-go takes its address with /v1 or without.
	c.APIBase = strings.TrimSuffix(strings.TrimSuffix(cmp.Or(c.APIBase, stripe.APIURL), "/"), "/v1")
	if err := checkURL(c.APIBase); err != nil {
		return c, mode, fmt.Errorf("billing: Config.APIBase %w", err)
	}
	if c.RateLimit == 0 {
		c.RateLimit = 20
		if mode == tillproof.LiveMode {
			c.RateLimit = 40
		}
	}
	c.Since = c.Since.Truncate(time.Second) // Stripe's dates are no finer.
	c.CallTimeout = cmp.Or(c.CallTimeout, 10*time.Second)
	c.CatchUpEvery = cmp.Or(c.CatchUpEvery, 30*time.Minute)
	c.Backoff = cmp.Or(c.Backoff, time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Transport == nil {
		c.Transport = newTransport()
	}
	return c, mode, nil
}

func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("must be an http or https URL")
	}
	return nil
}
