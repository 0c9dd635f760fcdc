// Package stripesim is a Stripe that keeps state. This file is the API; the bodies follow.
package stripesim

import (
	"context"
	"errors"
	"net/http"
	"time"
)

var errUnbuilt = errors.New("stripesim: not built yet")

// LatestVersion is the newest API version that the simulator knows.
const LatestVersion = "2026-09-30.endive"

// CheckVersion says why a string is not a Stripe API version.
func CheckVersion(version string) error { return nil }

// Config describes the Stripe account.
type Config struct {
	Seed                              uint64
	APIKey, WebhookSecret, APIVersion string
	Catalog                           []Price
	Events                            []string         // subscribed types; nil is all
	Now                               func() time.Time // optional
	RevokePastDue                     bool             // entitlements lapse while past due
	Latency                           time.Duration    // added to each API call
	RateLimit, EndpointRateLimit      int              // calls a second; 0 is no limit
}

// Price is a price with its own product. An empty Interval is a one-time price.
type Price struct {
	ID, Name string
	Amount   int64
	Interval string
	Features []string
	Metadata map[string]string
}

// Sim is one Stripe account.
type Sim struct{}

func New(Config) (*Sim, error)            { return nil, errUnbuilt }
func (s *Sim) APIKey() string             { return "" }
func (s *Sim) WebhookSecret() string      { return "" }
func (s *Sim) APIVersion() string         { return "" }
func (s *Sim) AddPrice(Price) error       { return errUnbuilt }
func (s *Sim) Handler(Hooks) http.Handler { return http.NotFoundHandler() }
func (s *Sim) ExpireKeys(keys ...string)  {}

// Reads counts the GET calls so far.
func (s *Sim) Reads() int64 { return 0 }

// Hooks see each call, with no lock held. They hold a call by blocking.
type Hooks struct{ Before, After func(*Call) Fault }

// Call is one API request. Status, Reply, Executed and Unknown are set for After.
type Call struct {
	Method, Path, Query, IdempotencyKey string
	Body                                []byte
	Status                              int
	Reply                               []byte
	Executed, Unknown                   bool
	Context                             context.Context // ends when the caller hangs up
}

// Fault is what a hook does to a call.
type Fault int

const (
	NoFault Fault = iota
	RateLimited
	ServerError
	Dropped
)

type CustomerParams struct {
	Email, Name string
	Metadata    map[string]string
}

type SessionParams struct {
	Customer, Email, Reference string
	Prices                     []string
	Setup, Guest               bool
	Metadata                   map[string]string
	Account                    string
	OtherMode                  bool
}

type PayOptions struct {
	Delayed, Free, Incomplete, Classic, BornIncomplete bool
	PeriodsAgo                                         int
	Email                                              string
}

type Purchase struct{ Session, Customer, Subscription, Invoice, PaymentIntent, Charge string }

func (s *Sim) NewCustomer(CustomerParams) string                  { return "" }
func (s *Sim) NewSession(SessionParams) (string, error)           { return "", errUnbuilt }
func (s *Sim) Pay(session string, o PayOptions) (Purchase, error) { return Purchase{}, errUnbuilt }
func (s *Sim) Settle(session string, paid bool) error             { return errUnbuilt }
func (s *Sim) ExpireSession(session string) error                 { return errUnbuilt }
func (s *Sim) Subscribe(customer, price string, metadata map[string]string, o PayOptions) (Purchase, error) {
	return Purchase{}, errUnbuilt
}
func (s *Sim) Renew(sub string, paid bool) (invoice string, err error) { return "", errUnbuilt }
func (s *Sim) Recover(sub string) error                                { return errUnbuilt }
func (s *Sim) ChangePlan(sub, price string) error                      { return errUnbuilt }
func (s *Sim) ScheduleCancel(sub string) error                         { return errUnbuilt }
func (s *Sim) Cancel(sub string) error                                 { return errUnbuilt }

// Refund refunds amount of a charge; 0 means all that is left.
func (s *Sim) Refund(charge string, amount int64) (string, error)    { return "", errUnbuilt }
func (s *Sim) FailRefund(refund string) error                        { return errUnbuilt }
func (s *Sim) Dispute(charge string) (string, error)                 { return "", errUnbuilt }
func (s *Sim) CloseDispute(id string, won bool) error                { return errUnbuilt }
func (s *Sim) SetExtraFeatures(customer string, keys []string) error { return errUnbuilt }
func (s *Sim) DeleteCustomer(id string) error                        { return errUnbuilt }
func (s *Sim) Tie(customer string, on bool)                          {}

// InvoicePayment gives the ids of an invoice's payment, such as a renewal's charge.
func (s *Sim) InvoicePayment(invoice string) (Purchase, bool) { return Purchase{}, false }

type CustomerState struct {
	Email         string
	Metadata      map[string]string
	Sessions      []string
	Entitlements  []string
	Subscriptions []SubscriptionState
}

type SubscriptionState struct {
	ID, Price, Status string
	Metadata          map[string]string
	PeriodEnd         time.Time
	PaidPeriods       []string
}

type SessionState struct {
	ID, Customer, Email, Reference string
	Metadata                       map[string]string
	Mode, Status                   string
	Paid                           bool
	Prices                         []string
	Amount, Refunded               int64
	Dispute                        string
	Subscription                   string
	Trial, CardOnly                bool
}

func (s *Sim) Customer(id string) CustomerState       { return CustomerState{} }
func (s *Sim) Session(id string) (SessionState, bool) { return SessionState{}, false }

// SessionsOf lists, oldest first, the sessions whose customer, e-mail, client_reference_id
// or a metadata value is one of the keys.
func (s *Sim) SessionsOf(keys ...string) []string { return nil }

type Event struct {
	ID, Type, ObjectID, Customer string
	Created                      time.Time
}

func (s *Sim) Events(owners ...string) []*Event { return nil }
func (s *Sim) Twin(*Event) *Event               { return nil }
func (e *Event) Body(version string) []byte     { return nil }
func (s *Sim) Delivered(*Event)                 {}

// LoseEvents makes Stripe fail to create the events for which lose is true; nil ends that.
func (s *Sim) LoseEvents(lose func(*Event) bool) {}

func Sign(body []byte, at time.Time, secrets ...string) string { return "" }
func (s *Sim) Send(ctx context.Context, client *http.Client, url string, body []byte, signature string) (status int, reply string, err error) {
	return 0, "", errUnbuilt
}

// EndpointConfig describes a webhook endpoint.
type EndpointConfig struct {
	URL     string
	Client  *http.Client  // optional
	Workers int           // deliveries in flight; default 8
	Hour    time.Duration // how long one of Stripe's hours between retries really takes; default 1 s
	// Before may hold a delivery by blocking. ServerError and RateLimited fail the attempt
	// unsent; Dropped drops the event for good. A fault from After loses the app's reply.
	Before, After func(*Delivery) Fault
}

// Delivery is one attempt to deliver an event.
type Delivery struct {
	Event           *Event
	Attempt, Status int
	Err             error
}

// Endpoint forwards each later event to a URL, with Stripe's retries.
type Endpoint struct{}

func (s *Sim) NewEndpoint(EndpointConfig) *Endpoint { return nil }
func (e *Endpoint) Resend(*Event) error             { return errUnbuilt }
func (e *Endpoint) SetEnabled(on bool)              {}
func (e *Endpoint) Drain(context.Context) error     { return errUnbuilt }
func (e *Endpoint) Close()                          {}
