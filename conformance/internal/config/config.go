// Package config reads tillproof.yaml, which tells the suite how to start, drive and observe an app.
package config

import "time"

// The secrets of an attached app, which is started before the suite and so must know them already.
const (
	DefaultSecretKey     = "sk_test_tillproof"
	DefaultWebhookSecret = "whsec_tillproof"
)

// Config is a valid tillproof.yaml with its defaults filled in.
type Config struct {
	Path string `yaml:"-"` // as the user gave it
	Dir  string `yaml:"-"` // absolute; commands run here

	App            App               `yaml:"app"`
	Database       string            `yaml:"database"`
	DatabaseListen string            `yaml:"database_listen"` // host:port
	Stripe         Stripe            `yaml:"stripe"`
	Catalog        []Item            `yaml:"catalog"`
	Actions        Actions           `yaml:"actions"`
	Observe        Observe           `yaml:"observe"`
	Remote         []string          `yaml:"remote"` // each "METHOD /path"
	Policy         Policy            `yaml:"policy"`
	Skip           map[string]string `yaml:"skip"`
	KnownFailing   map[string]string `yaml:"known_failing"`
}

// App has either Start or URL.
type App struct {
	Setup     string            `yaml:"setup"`
	Start     string            `yaml:"start"`
	URL       string            `yaml:"url"` // without a final slash
	Webhook   string            `yaml:"webhook"`
	Instances int               `yaml:"instances"`
	Recovery  time.Duration     `yaml:"recovery"`
	Env       map[string]string `yaml:"env"` // not yet expanded
}

type Stripe struct {
	APIVersion   string   `yaml:"api_version"` // empty for the newest
	AlsoVersions []string `yaml:"also_versions"`
	Events       []string `yaml:"events"` // nil for all
	Connect      bool     `yaml:"connect"`
	Listen       string   `yaml:"listen"` // host:port
	// The secrets are never empty.
	SecretKey     string `yaml:"secret_key"`
	WebhookSecret string `yaml:"webhook_secret"`
}

// Item is a pack or, with an Interval, a plan.
type Item struct {
	Price    string            `yaml:"price"`
	Name     string            `yaml:"name"`
	Amount   int64             `yaml:"amount"`
	Interval string            `yaml:"interval" enum:"day week month year"`
	Credits  int64             `yaml:"credits"`
	Features []string          `yaml:"features"`
	Product  string            `yaml:"product"`
	Metadata map[string]string `yaml:"metadata"`
}

// Actions drive the app. A vars tag lists the placeholders that have a value there.
type Actions struct {
	Account     Steps `yaml:"account" vars:"account email customer app_url"`
	Visitor     Steps `yaml:"visitor" vars:"account email app_url"`
	Checkout    Steps `yaml:"checkout" vars:"account email customer price plan app_url"`
	SuccessPage Steps `yaml:"success_page" vars:"account email customer price plan session app_url"`
	Spend       Steps `yaml:"spend" vars:"account email customer amount app_url"`
	Repair      Steps `yaml:"repair" vars:"app_url"`
}

// Observe reads one account's state.
type Observe struct {
	Credits      Steps `yaml:"credits" vars:"account email customer app_url"`
	Entitlements Steps `yaml:"entitlements" vars:"account email customer app_url"`
	Access       Steps `yaml:"access" vars:"account email customer app_url"`
	PeriodEnd    Steps `yaml:"period_end" vars:"account email customer app_url"`
}

// Policy holds the app's own choices. One that was left out is empty.
type Policy struct {
	Renewal  string `yaml:"renewal" enum:"add reset"`
	PastDue  string `yaml:"past_due" enum:"keep revoke"`
	Refunds  string `yaml:"refunds" enum:"proportional full_only"`
	Disputes string `yaml:"disputes" enum:"withdraw on_loss"`
}

// Steps is an action or an observer. It is nil when left out.
type Steps []Step

// Step has exactly one of SQL, HTTP and Run.
type Step struct {
	Where string `yaml:"-"` // such as "tillproof.yaml:12: observe.credits"

	SQL     string            `yaml:"sql"`
	HTTP    string            `yaml:"http"` // "METHOD /path"
	JSON    any               `yaml:"json"`
	Form    map[string]string `yaml:"form"`
	Headers map[string]string `yaml:"headers"`
	Run     string            `yaml:"run"`
	Timeout time.Duration     `yaml:"timeout"` // zero for the runner's default
}

// CheckIDs names every check, in the order of reports.
var CheckIDs = []string{
	"baseline", "signature", "duplicate-delivery", "twin-events", "success-page-race",
	"persistence-failure", "bookkeeping-failure", "crash-recovery", "stale-event",
	"concurrent-updates", "entitlement-paging", "one-time-payment", "stale-worker",
	"remote-effects", "repeat-purchase", "delayed-payment", "subscription-credits",
	"multiple-subscriptions", "failed-renewal", "refunds", "disputes", "unlinked-customer",
	"foreign-events", "api-versions", "stripe-errors", "missed-events", "envelope",
}
