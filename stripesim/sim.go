// Package stripesim is a Stripe that keeps state.
//
// A [Sim] is one Stripe account. [Sim.Handler] serves its API to any official SDK. Methods such
// as [Sim.Pay], [Sim.Renew] and [Sim.Refund] do what buyers and Stripe do, and record the events
// that Stripe would. Nothing is delivered unasked: hand [Sim.Events] to [Sim.Send] in an order of
// your choosing, or let an [Endpoint] forward them under Stripe's retry rules. [Sim.Customer] and
// [Sim.Session] give the truth that an app's state should match.
// [Endpoint.Pages] lets a person do the same in a browser.
//
// Everything is safe for concurrent use.
package stripesim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Config describes the Stripe account. The zero value works.
type Config struct {
	// Seed fixes the ids that a given sequence of calls produces. Zero picks a random seed.
	Seed uint64
	// APIKey is the one key that the API takes, as a secret (sk_) or restricted (rk_) key.
	// It decides the mode. By default it is a made-up test key.
	APIKey string
	// WebhookSecret signs an Endpoint's deliveries. By default it is made up.
	WebhookSecret string
	// APIVersion shapes events, and replies to calls without Stripe-Version. Default: LatestVersion.
	APIVersion string
	Catalog    []Price
	// Events are the types that the webhook endpoint subscribes to. Nil or "*" is all.
	Events []string
	// RevokePastDue makes entitlements lapse while a subscription is past due. Stripe does not
	// document which way it goes; by default they stay.
	RevokePastDue bool
	// PagesURL is where Endpoint.Pages is served, for the url of Checkout and portal sessions.
	// By default those urls name Stripe's hosts.
	PagesURL string
	// Now replaces the clock of objects, events and idempotency keys. Signatures use real time.
	Now func() time.Time
	// Latency is added to each API call.
	Latency time.Duration
	// RateLimit and EndpointRateLimit are the calls a second allowed to the account and to each
	// route; live Stripe allows 100 and 25. Zero is no limit.
	RateLimit, EndpointRateLimit int
}

// Sim is one Stripe account.
type Sim struct {
	config  Config
	home    scope
	limiter *rate.Limiter
	perPath map[*route]*rate.Limiter
	keys    keyring
	reads   atomic.Int64

	mu sync.Mutex
	store
	shop      base // parent of whatever belongs to no buyer
	portal    *portalConfiguration
	webhook   *webhookEndpoint
	cause     *cause // the API call being executed, if any
	listedAt  int64  // when an app last listed across customers
	lose      func(*Event) bool
	endpoints []*Endpoint
}

var keyShape = regexp.MustCompile(`^[sr]k_(test|live)_\S+$`)

// New opens an account that sells the configured catalog.
func New(c Config) (*Sim, error) {
	seed := cmp.Or(c.Seed, rand.Uint64())
	s := &Sim{store: newStore(seed)}
	c.APIKey = cmp.Or(c.APIKey, s.newID("sk_test_"))
	c.WebhookSecret = cmp.Or(c.WebhookSecret, s.newID("whsec_"))
	c.APIVersion = cmp.Or(c.APIVersion, LatestVersion)
	if !keyShape.MatchString(c.APIKey) {
		return nil, errors.New("stripesim: the API key must start with sk_test_, rk_test_, sk_live_ or rk_live_")
	}
	if err := CheckVersion(c.APIVersion); err != nil {
		return nil, fmt.Errorf("stripesim: %w", err)
	}
	if c.Events = slices.Clone(c.Events); len(c.Events) == 0 {
		c.Events = []string{"*"}
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	s.config = c
	s.home = scope{live: strings.HasPrefix(c.APIKey[2:], "_live_")}
	s.shop = base{id: s.newID("acct_"), scope: s.home, timeline: &timeline{}}
	s.shop.created = s.clock(s.shop.timeline)
	s.setLimits()
	s.openAccount()
	for _, p := range c.Catalog {
		if err := s.AddPrice(p); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// APIKey is the key that the API takes.
func (s *Sim) APIKey() string { return s.config.APIKey }

// WebhookSecret is the endpoint's signing secret.
func (s *Sim) WebhookSecret() string { return s.config.WebhookSecret }

// APIVersion is the version of events.
func (s *Sim) APIVersion() string { return s.config.APIVersion }

// Reads counts the GET calls that have reached the API, refused ones included.
func (s *Sim) Reads() int64 { return s.reads.Load() }

func (s *Sim) now() int64 { return s.config.Now().Unix() }

// with runs f on the object of that id, under the lock.
func with[T object](s *Sim, id string, f func(T) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, err := need[T](s, id)
	if err == nil {
		err = f(o)
	}
	if err != nil {
		return fmt.Errorf("stripesim: %w", err)
	}
	return nil
}
