package stripesim

import (
	"maps"
	"slices"
	"time"
)

// CustomerState is what is true of a customer now. Lists are oldest first.
type CustomerState struct {
	Email         string
	Metadata      map[string]string
	Deleted       bool
	Sessions      []string
	Entitlements  []string // lookup keys, in the order of Stripe's list
	Subscriptions []SubscriptionState
}

// SubscriptionState is what is true of a subscription now.
type SubscriptionState struct {
	ID, Price, Status string // Price is that of the first item
	Metadata          map[string]string
	PeriodEnd         time.Time
	Ending            bool     // a cancellation is scheduled
	PaidPeriods       []string // the price of each paid period, in order of payment; a trial is none
}

// SessionState is what is true of a Checkout Session now.
type SessionState struct {
	ID, Customer, Email, Reference string
	Metadata                       map[string]string
	Mode, Status                   string
	Paid                           bool     // Stripe got the money, or the order was free; never in setup mode
	Prices                         []string // one per unit
	Amount, Refunded               int64
	Dispute                        string // "", open, won or lost
	Subscription                   string // also while the session is open and the subscription incomplete
	Trial                          bool
	CardOnly                       bool // its payment_method_types rule out a delayed payment
}

// Customer returns the truth about a customer, or the zero value for an unknown id. Reading the
// truth does not count as an app's read.
func (s *Sim) Customer(id string) CustomerState {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, ok := s.objects[id].(*customer)
	if !ok {
		return CustomerState{}
	}
	state := CustomerState{Email: c.email, Metadata: maps.Clone(c.metadata), Deleted: c.deleted}
	for _, cs := range having[*session](s, c.scope, "customer", id) {
		state.Sessions = append(state.Sessions, cs.id)
	}
	for _, e := range c.entitlements {
		state.Entitlements = append(state.Entitlements, e.feature.key)
	}
	for _, sub := range having[*subscription](s, c.scope, "customer", id) {
		state.Subscriptions = append(state.Subscriptions, SubscriptionState{
			ID: sub.id, Price: sub.plan().id, Status: sub.status, Metadata: maps.Clone(sub.metadata),
			PeriodEnd: time.Unix(sub.period.to, 0), Ending: sub.cancelAt != 0 && !sub.ended(), PaidPeriods: slices.Clone(sub.paidPeriods),
		})
	}
	return state
}

var delayedMethods = []string{
	"acss_debit", "au_becs_debit", "bacs_debit", "boleto", "customer_balance", "konbini", "multibanco",
	"nz_bank_account", "oxxo", "sepa_debit", "sofort", bankDebit,
}

func (cs *session) cardOnly() bool {
	methods := cs.setup.methodTypes
	return len(methods) > 0 && !slices.ContainsFunc(methods, func(m string) bool { return slices.Contains(delayedMethods, m) })
}

// Session returns the truth about a Checkout Session.
func (s *Sim) Session(id string) (SessionState, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cs, ok := s.objects[id].(*session)
	if !ok {
		return SessionState{}, false
	}
	state := SessionState{
		ID: id, Customer: cs.customer, Email: cs.email, Reference: cs.reference, Metadata: maps.Clone(cs.metadata), Mode: cs.mode, Status: cs.status,
		Paid: cs.mode != "setup" && cs.paymentStatus != "unpaid", Amount: sum(cs.items), Subscription: idOf(cs.sub), Trial: cs.setup.order.trial != 0,
		CardOnly: cs.cardOnly(),
	}
	for _, item := range cs.items {
		state.Prices = append(state.Prices, slices.Repeat([]string{item.price.id}, int(item.quantity))...)
	}
	if p := cs.payment(); p != nil && p.charge != nil {
		state.Refunded = p.charge.refunded()
		if d := p.charge.dispute; d != nil {
			state.Dispute = choose(d.status == disputeOpen, "open", d.status)
		}
	}
	return state, true
}

// SessionsOf returns, oldest first, the sessions in any account or mode that have had one of the
// keys as their customer, e-mail address, client_reference_id or a metadata value.
func (s *Sim) SessionsOf(keys ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []object
	for _, key := range keys {
		for _, field := range []string{"customer", "email", "client_reference_id", "metadata"} {
			found = append(found, s.indexes[keyOf(sessionKind, field, key)]...)
		}
	}
	slices.SortFunc(found, bySeq)
	var ids []string
	for _, o := range slices.Compact(found) {
		ids = append(ids, o.head().id)
	}
	return ids
}

// InvoicePayment names the objects of an invoice's payment, such as the charge of a renewal.
func (s *Sim) InvoicePayment(invoiceID string) (p Purchase, ok bool) {
	err := with(s, invoiceID, func(in *invoice) error {
		p = in.purchase()
		return nil
	})
	return p, err == nil
}
