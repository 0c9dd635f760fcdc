package tillproof

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Mode says whether an endpoint serves real money.
type Mode string

// The modes of a Stripe account. A sandbox is in test mode.
const (
	TestMode Mode = "test"
	LiveMode Mode = "live"
)

// ModeOf returns the mode of a secret or restricted API key.
func ModeOf(apiKey string) (Mode, error) {
	for _, mode := range []Mode{TestMode, LiveMode} {
		for _, kind := range []string{"sk_", "rk_", "rkcs_"} {
			if strings.HasPrefix(apiKey, kind+string(mode)+"_") {
				return mode, nil
			}
		}
	}
	return "", errors.New("tillproof: the API key must start with sk_test_, sk_live_, rk_test_ or rk_live_")
}

// Config sets up a [Runtime]. Mode is required, and Secrets to serve webhooks.
type Config struct {
	// Secrets are the endpoint's signing secrets (whsec_…). List the old and
	// the new one during a roll. Without any, every request is refused.
	Secrets []string

	// Mode is the mode whose events are handled; see [ModeOf]. Events of the
	// other mode are acknowledged and dropped, because a live Connect endpoint
	// is sent test events too.
	Mode Mode

	// Connected says whether to handle the events of a connected account. By
	// default they are all acknowledged and dropped.
	Connected func(account string) bool

	// Inbox acknowledges an event once it is stored, and leaves the work to
	// [Runtime.Run]. By default the answer waits for the effect's commit.
	Inbox bool

	// Tuning holds times and limits. Its zero value suits production.
	Tuning

	// Logger defaults to [slog.Default]. It never sees a secret or a payload.
	Logger *slog.Logger

	// MeterProvider and TracerProvider default to OpenTelemetry's global ones.
	MeterProvider  metric.MeterProvider
	TracerProvider trace.TracerProvider
}

// Tuning holds the runtime's times and limits. No value makes it unsafe: a bad
// one costs time or repeated work.
type Tuning struct {
	// Lease is how long the work of a dead or frozen process stays out of
	// reach. A live one renews it. It is also the longest that a handler's
	// transaction may sit idle or wait for a lock. Default 30 s.
	Lease time.Duration

	// Timeout bounds one attempt, reads and transaction together. Default 2 min.
	Timeout time.Duration

	// Wait is how long a request waits for work that someone else holds before
	// it answers 503. Checkout delays its redirect for up to 10 s while the
	// webhook is unanswered. Default 5 s.
	Wait time.Duration

	// Poll is how often idle workers look for retries and for work stored by
	// other processes. New work of this process starts at once. Default 1 s.
	Poll time.Duration

	// Backoff is the delay before the first retry. It doubles up to MaxBackoff,
	// less up to a quarter for jitter. Defaults 1 s and 1 h.
	Backoff, MaxBackoff time.Duration

	// MaxAttempts is the number of failures after which work is parked. The
	// default, 25, lasts about half a day.
	MaxAttempts int

	// Workers bounds the subjects of one kind, or messages of one topic, that
	// [Runtime.Run] works on at once. Work below [Urgent] gets half of them at
	// most. Default 32.
	Workers int

	// Batch is the most events whose [Runtime.On] handlers share a transaction
	// when events arrive faster than they commit. Set it to 1 if a handler
	// changes the transaction itself, as SET LOCAL does. Default 32.
	Batch int

	// MaxRequests and MaxRequestBytes bound the requests in progress and the
	// sum of their bodies. Further ones get 503, and Stripe sends them again.
	// Defaults 1,024 and 32 MiB.
	MaxRequests, MaxRequestBytes int

	// Retention is how long settled events are kept. Stripe can resend an event
	// for 30 days, and one that is forgotten is handled again. Default 35 days.
	Retention time.Duration
}

func (c Config) withDefaults() (Config, error) {
	if c.Mode != TestMode && c.Mode != LiveMode {
		return c, errors.New("tillproof: Config.Mode must be TestMode or LiveMode; ModeOf reads it from an API key")
	}
	c.Secrets = slices.Clone(c.Secrets)
	for i, secret := range c.Secrets {
		// A secret read from a file often ends in a newline.
		if c.Secrets[i] = strings.TrimSpace(secret); c.Secrets[i] == "" {
			return c, fmt.Errorf("tillproof: Config.Secrets[%d] is empty, which would let anyone sign events", i)
		}
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.MeterProvider == nil {
		c.MeterProvider = otel.GetMeterProvider()
	}
	if c.TracerProvider == nil {
		c.TracerProvider = otel.GetTracerProvider()
	}
	err := errors.Join(
		setDefault("Lease", &c.Lease, 30*time.Second),
		setDefault("Timeout", &c.Timeout, 2*time.Minute),
		setDefault("Wait", &c.Wait, 5*time.Second),
		setDefault("Poll", &c.Poll, time.Second),
		setDefault("Backoff", &c.Backoff, time.Second),
		setDefault("MaxBackoff", &c.MaxBackoff, time.Hour),
		setDefault("MaxAttempts", &c.MaxAttempts, 25),
		setDefault("Workers", &c.Workers, 32),
		setDefault("Batch", &c.Batch, 32),
		setDefault("MaxRequests", &c.MaxRequests, 1024),
		setDefault("MaxRequestBytes", &c.MaxRequestBytes, 32<<20),
		setDefault("Retention", &c.Retention, 35*24*time.Hour),
	)
	if err == nil && min(c.Lease, c.Timeout, c.Wait, c.Poll, c.Backoff, c.MaxBackoff, c.Retention) < time.Millisecond {
		err = errors.New("tillproof: a duration in Config is under a millisecond; is its unit missing?")
	}
	return c, err
}

func setDefault[T int | time.Duration](name string, field *T, value T) error {
	if *field < 0 {
		return fmt.Errorf("tillproof: Config.%s is negative", name)
	}
	*field = cmp.Or(*field, value)
	return nil
}
