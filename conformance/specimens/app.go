package specimens

import (
	"context"
	_ "embed"
	"net/http"
	"strings"
)

// app is the shop. An event only says which subject to look at; the app reads that subject from Stripe
// and stores what is true now. Its steps are fields, so that a design or a flaw can replace one.
type app struct {
	shop
	databaseURL string
	db          database
	schema      string
	stripe      *stripe
	secret      string

	// Taking an event in: webhook.go.
	body   func(*http.Request) ([]byte, error)
	verify func(signature, []byte) bool
	ours   func(event) bool
	handle func(context.Context, event) error
	route  func(context.Context, event) ([]job, error)

	// Keeping workers apart: the design.
	submit     func(context.Context, ...job) error
	background func(context.Context)
	lock       func(context.Context, querier, job) error       // advisory lock
	claim      func(context.Context) (lease, bool, error)      // leased inbox
	fence      func(context.Context, querier, lease) error     // leased inbox
	swap       func(context.Context, job, int64, change) error // autocommit

	// Learning what is true: read.go.
	read          func(context.Context, querier, job) (outcome, error)
	owner         func(context.Context, querier, session) (account string, adopted bool, err error)
	ownerOf       func(ctx context.Context, q querier, customer string) (string, bool, error)
	sells         func(price string) (product, bool)
	paid          func(session) bool
	kept          func(ctx context.Context, credits int64, s session) (int64, error)
	refund        func(ctx context.Context, credits int64, c charge) (int64, error)
	disputed      func(dispute) bool
	live          func(subscription) bool
	subscriptions func(ctx context.Context, j job) ([]subscription, error)
	features      func(ctx context.Context, j job) ([]string, error)
	sendReceipt   func(ctx context.Context, j job, account string) error

	// Storing it in a transaction: write.go.
	write    func(context.Context, querier, change) error
	granted  func(context.Context, querier, payment) (credits int64, found bool, err error)
	addPack  func(ctx context.Context, q querier, account string, credits int64) error
	renewSQL string

	// Healing: repair.go.
	audits map[kind]func(context.Context, books) ([]job, error)
}

// design is a way of keeping workers on one subject apart.
type design int

const (
	advisoryLock design = iota
	leasedInbox
	autocommit
)

//go:embed schema.sql
var schema string

func newApp(s Specimen, env func(string) string) (*app, error) {
	a := &app{
		shop:        s.shop,
		databaseURL: env("DATABASE_URL"),
		schema:      schema,
		stripe:      newStripe(env("STRIPE_API_BASE"), env("STRIPE_SECRET_KEY")),
		secret:      env("STRIPE_WEBHOOK_SECRET"),
	}
	a.soundWebhook()
	a.soundReads()
	a.soundWrites()
	a.soundAudits()
	use := map[design]func() error{advisoryLock: a.useAdvisoryLock, leasedInbox: a.useInbox, autocommit: a.useAutocommit}
	if err := use[s.design](); err != nil {
		return nil, err
	}
	if s.flaw != nil {
		s.flaw(a)
	}
	return a, nil
}

func (a *app) setup(ctx context.Context) error {
	types := strings.NewReplacer("ACCOUNT_KEY", "text", "ACCOUNT", "text")
	if a.integerIDs {
		types = strings.NewReplacer("ACCOUNT_KEY", "bigserial", "ACCOUNT", "bigint")
	}
	return a.db.exec(ctx, types.Replace(a.schema))
}
