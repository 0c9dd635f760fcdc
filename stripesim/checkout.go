package stripesim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// SessionParams describes a Checkout Session. Its mode follows its prices.
type SessionParams struct {
	// Customer is the buyer. Without one, Checkout makes a customer from Email, unless Guest is set.
	Customer, Email string
	Guest           bool     // a subscription has a customer even so
	Reference       string   // client_reference_id
	Prices          []string // one per unit
	Setup           bool     // save a payment method and buy nothing
	Metadata        map[string]string
	// Account puts the session and all that follows from it in a connected account, and OtherMode
	// in the mode that the API key is not for. Ordinary calls find neither.
	Account   string
	OtherMode bool
}

// PayOptions says how a purchase goes. The zero value is a card payment that succeeds.
type PayOptions struct {
	Delayed    bool // the session completes unpaid, until Settle
	Free       bool // a discount brings the total to zero; for a subscription, that of its first invoice
	Incomplete bool // the payment fails and the buyer leaves: the session stays open, a subscription incomplete
	Classic    bool // billing mode; the default is flexible
	// BornIncomplete makes customer.subscription.created say incomplete, and an update make it
	// active. By default a subscription is born active.
	BornIncomplete bool
	// PeriodsAgo backdates a subscription so that after this many renewals its period contains now.
	PeriodsAgo int
	Email      string // what the buyer types, if Checkout has no address yet
}

func (o PayOptions) outcome() outcome {
	return choose(o.Incomplete, declined, choose(o.Delayed, pending, succeeded))
}

func (o PayOptions) methodType() string { return choose(o.Delayed, bankDebit, card) }

// Purchase names the objects of one payment. Those that it does not have are empty.
type Purchase struct{ Session, Customer, Subscription, Invoice, PaymentIntent, Charge string }

// NewSession opens a Checkout Session and returns its id.
func (s *Sim) NewSession(p SessionParams) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cs, err := s.newSession(p, "https://example.com/success?session_id={CHECKOUT_SESSION_ID}")
	if err != nil {
		return "", fmt.Errorf("stripesim: %w", err)
	}
	return cs.id, nil
}

func (s *Sim) newSession(p SessionParams, successURL string) (*session, error) {
	buyer := stranger(scope{p.Account, s.home.live != p.OtherMode})
	if p.Customer != "" {
		c, err := need[*customer](s, p.Customer)
		if err != nil {
			return nil, err
		}
		buyer.customer, buyer.timeline = c.id, c.timeline
	}
	cs := &session{
		base: s.child(buyer, sessionKind, maps.Clone(p.Metadata)), mode: choose(p.Setup, "setup", "payment"), reference: p.Reference,
		setup: &sessionSetup{
			email: choose(p.Customer == "", p.Email, ""), createCustomer: !p.Guest, currency: "usd", successURL: successURL,
		},
	}
	for _, id := range choose(p.Setup, nil, p.Prices) {
		found, err := need[*price](s, id)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(cs.items, func(item *lineItem) bool { return item.price.id == id }); i >= 0 {
			cs.items[i].quantity++
			continue
		}
		cs.items = append(cs.items, &lineItem{price: snapshot(found), quantity: 1})
		if found.recurring() {
			cs.mode = "subscription"
		}
	}
	return cs, s.open(cs)
}

// Pay has the buyer go through an open session.
func (s *Sim) Pay(sessionID string, o PayOptions) (p Purchase, err error) {
	err = with(s, sessionID, func(cs *session) error {
		if err := s.pay(cs, o); err != nil {
			return err
		}
		p = cs.purchase()
		return nil
	})
	return p, err
}

// Settle makes a session's delayed payment succeed or fail.
func (s *Sim) Settle(sessionID string, paid bool) error {
	return with(s, sessionID, func(cs *session) error {
		if !cs.awaitsPayment() {
			return invalid("", "The session %s has no payment pending.", cs.id)
		}
		s.settle(cs, paid)
		return nil
	})
}

// ExpireSession lets an open session lapse, and with it a subscription that was never paid.
func (s *Sim) ExpireSession(sessionID string) error {
	return with(s, sessionID, s.abandon)
}

// open checks a new session, fills in its defaults and stores it.
func (s *Sim) open(cs *session) error {
	if err := cs.check(); err != nil {
		return err
	}
	set := cs.setup
	for _, item := range cs.items {
		s.keepPrice(item.price)
		item.base, item.name = s.child(&cs.base, lineItemKind, item.metadata), item.price.product.name
		item.onTrial, set.currency = set.order.trial != 0 && item.price.recurring(), item.price.currency
	}
	cs.status, cs.paymentStatus, cs.email = "open", choose(cs.mode == "setup", "no_payment_required", "unpaid"), set.email
	if cs.customer != "" {
		cs.email = s.customerOf(&cs.base).email
	}
	if set.uiMode == "" || set.uiMode == "hosted" || set.uiMode == "hosted_page" {
		set.url = cmp.Or(s.config.PagesURL, "https://checkout.stripe.com") + "/c/pay/" + cs.id
	}
	set.expiresAt = cmp.Or(set.expiresAt, cs.created+day)
	s.put(cs)
	return nil
}

func (cs *session) check() error {
	prices := pricesOf(cs.items)
	plans := slices.DeleteFunc(slices.Clone(prices), func(p *price) bool { return !p.recurring() })
	switch {
	case cs.mode == "setup" && len(prices) > 0:
		return invalid("line_items", "A session in setup mode takes no line items.")
	case cs.mode == "setup":
		return nil
	case len(prices) == 0:
		return missing("line_items")
	case len(prices) > 100:
		return invalid("line_items", "A session can have up to 100 line items.")
	case slices.ContainsFunc(prices, func(p *price) bool { return p.currency != prices[0].currency }):
		return invalid("line_items", "All line items must have one currency.")
	case cs.mode == "subscription" && len(prices)-len(plans) > maxSubscriptionItems:
		return invalid("line_items", "A session in subscription mode can have up to %d one-time prices.", maxSubscriptionItems)
	case cs.mode == "subscription":
		return checkPlans(plans, "line_items")
	case len(plans) > 0:
		return invalid("line_items", "The price %s is recurring, so the session's mode must be subscription.", plans[0].id)
	}
	return nil
}

func (s *Sim) pay(cs *session, o PayOptions) error {
	switch {
	case cs.status != "open":
		return invalid("", "The session %s is %s.", cs.id, cs.status)
	case cs.customer != "" && s.customerOf(&cs.base).deleted:
		return noSuch(customerKind, cs.customer, "customer")
	case o.Free && cs.payment() != nil:
		return invalid("", "The session %s cannot become free after a payment was tried.", cs.id)
	}
	s.identify(cs, o.Email)
	if o.Free {
		cs.items = slices.Clone(cs.items)
		for i, item := range cs.items {
			cs.items[i] = snapshot(item)
			cs.items[i].discount = item.subtotal()
		}
	}
	result := choose(sum(cs.items) == 0, succeeded, o.outcome())
	method := s.newMethod(&cs.base, o.methodType(), cs.email)
	if result != declined && (cs.mode != "payment" || cs.setup.saveMethod) {
		s.attach(method, &cs.base)
	}
	switch {
	case cs.mode == "setup":
		intent := &setupIntent{base: s.child(&cs.base, setupIntentKind, cs.setup.intentMetadata)}
		s.create(intent, "setup_intent.created")
		cs.setupIntent = intent.id
		s.confirm(intent, method)
	case cs.sub != nil:
		cs.sub.method = method.id
		s.collect(cs.invoice, method, result)
	case cs.mode == "subscription":
		ordered := cs.setup.order
		o.Classic = o.Classic || ordered.Classic
		ordered.PayOptions, ordered.items, ordered.session = o, cs.items, cs
		cs.sub = s.subscribe(&cs.base, ordered, method, result)
		cs.invoice = cs.sub.latest
		result = choose(cs.invoice.status == "paid", succeeded, result) // The balance may have paid it.
	case sum(cs.items) > 0:
		if cs.intent == nil {
			t := cs.setup.terms
			t.amount, t.currency = sum(cs.items), cs.setup.currency
			cs.intent = s.newIntent(&cs.base, t, cs.setup.intentMetadata)
		}
		s.attempt(cs.intent, method, result)
	}
	if result != declined {
		cs.status = "complete"
		s.conclude(cs, result == succeeded, "checkout.session.completed")
	}
	s.put(cs)
	return nil
}

// identify learns who the buyer is, and makes a customer if the session calls for one.
func (s *Sim) identify(cs *session, typed string) {
	if cs.customer != "" {
		c := s.customerOf(&cs.base)
		cs.email = cmp.Or(c.email, typed, "buyer@example.com")
		if c.scope == cs.scope {
			s.update(c, "customer.updated", func() { c.email = cs.email })
		}
		return
	}
	cs.email = cmp.Or(cs.email, typed, "buyer@example.com")
	if cs.setup.createCustomer || cs.setup.receipt || cs.mode == "subscription" {
		c := s.newCustomer(&cs.base, CustomerParams{Email: cs.email, Name: buyerName})
		s.create(c, "customer.created")
		cs.customer = c.id
	}
}

func (s *Sim) settle(cs *session, paid bool) {
	result := choose(paid, succeeded, declined)
	if cs.sub != nil {
		s.collect(cs.invoice, nil, result)
	} else {
		s.attempt(cs.intent, nil, result)
	}
	s.conclude(cs, paid, choose(paid, "checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed"))
}

// conclude reports how a session's payment stands, and issues its receipt once it is paid.
func (s *Sim) conclude(cs *session, paid bool, eventType string) {
	if paid {
		cs.paymentStatus = choose(cs.intent == nil && cs.sub == nil, "no_payment_required", "paid")
	}
	if !paid || !cs.setup.receipt {
		s.emit(cs, nil, eventType)
		return
	}
	in := s.draft(&cs.base, "manual", cs.setup.currency)
	in.metadata, cs.invoice = cs.setup.receiptMetadata, in
	_, in.discount = cs.amounts()
	for _, item := range cs.items {
		s.addItem(in, s.newInvoiceItem(&cs.base, item.billable(in.created), nil))
	}
	s.emit(cs, nil, eventType)
	s.create(in, "invoice.created")
	if s.finalize(in, cs.intent); cs.intent != nil {
		cs.intent.invoice, cs.intent.charge.invoice = in.id, in.id
		s.markPaid(in)
	}
}

func (s *Sim) abandon(cs *session) error {
	switch {
	case cs.status != "open":
		return invalid("", "The session %s is %s, and only an open one can expire.", cs.id, cs.status)
	case cs.sub != nil && cs.sub.status == "incomplete":
		s.end(cs.sub)
	default:
		s.expire(cs)
	}
	return nil
}

func (s *Sim) expire(cs *session) {
	if cs.intent != nil {
		s.cancelIntent(cs.intent)
	}
	cs.status = "expired"
	s.emit(cs, nil, "checkout.session.expired")
}
