package billing

import (
	"context"

	"github.com/tillproof/tillproof"
)

// Billing is a [tillproof.Runtime] that knows what Stripe's events mean. It is
// the webhook's [net/http.Handler], and On, Once, Outbox, Enqueue and Health work
// as they do there.
type Billing[Tx any] struct {
	*tillproof.Runtime[Tx]
	*Operator[Tx]
}

// New returns billing on s. It touches neither the database nor Stripe.
func New[Tx any](s tillproof.Store[Tx], cfg Config[Tx]) (*Billing[Tx], error) {
	if err := cfg.checkApp(); err != nil {
		return nil, err
	}
	o, err := newOperator(s, cfg, scope{Payments: cfg.Payment != nil, Customers: cfg.Customer != nil})
	if err != nil {
		return nil, err
	}
	b := &Billing[Tx]{o.runtime, o}
	b.Handle(kindCustomer, b.syncCustomer)
	b.Handle(kindPayment, b.syncPayment)
	b.Handle(kindIntent, b.resolveIntent)
	b.Handle(kindObject, b.resolveObject)
	b.Outbox(stripeTopic, tillproof.Sender{Send: b.stripe.send})
	b.Every("catch-up", b.cfg.CatchUpEvery, b.scheduledCatchUp)
	return b, nil
}

// Run works retries, the inbox, the outbox and the scheduled catch-up until ctx
// ends, then finishes what it began. Run it on every replica.
func (b *Billing[Tx]) Run(ctx context.Context) error {
	defer b.stripe.caller.http.CloseIdleConnections()
	return b.Runtime.Run(ctx)
}

// An Operator imports, catches up and audits. It runs none of the app's
// callbacks: it records and queues, and the app's workers apply.
type Operator[Tx any] struct {
	cfg     Config[Tx]
	scope   scope
	store   tillproof.Store[Tx]
	runtime *tillproof.Runtime[Tx]
	stripe  *client
}

// NewOperator returns an operator for a tool that runs apart from the app. Of
// cfg it needs only APIKey.
func NewOperator[Tx any](s tillproof.Store[Tx], cfg Config[Tx]) (*Operator[Tx], error) {
	return newOperator(s, cfg, everything)
}

var everything = scope{Payments: true, Customers: true}

func newOperator[Tx any](s tillproof.Store[Tx], cfg Config[Tx], scope scope) (*Operator[Tx], error) {
	cfg, mode, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	runtime, err := tillproof.New(s, tillproof.Config{
		Secrets: cfg.Secrets, Mode: mode, Connected: cfg.Connected, Inbox: cfg.Inbox, Tuning: cfg.Tuning,
		Logger: cfg.Logger, MeterProvider: cfg.MeterProvider, TracerProvider: cfg.TracerProvider,
	})
	if err != nil {
		return nil, err
	}
	for _, eventType := range eventTypes {
		runtime.Route(eventType, scope.route)
		runtime.Route("v1."+eventType, scope.route) // its thin twin
	}
	return &Operator[Tx]{cfg, scope, s, runtime, newClient(cfg)}, nil
}
