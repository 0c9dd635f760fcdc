package rig

import (
	"fmt"
	"slices"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/stripesim"
)

// expectation is what the model needs beyond Stripe's own state.
type expectation struct {
	orders      []Order
	opening     int64 // credits when the account was opened
	spends      []spend
	planChanges []int64 // how the allowance differs after each
	deleted     bool    // the customer is

	remote   bool // `remote` calls are judged
	upgrades bool // credits are judged even after a change of plan
}

type spend struct {
	amount int64
	period int // how many periods had been paid
}

// JudgeRemote makes the trial also count the effects of the `remote` calls.
func (t *Trial) JudgeRemote() { t.remote = true }

// JudgeUpgrades allows a change of plan to adjust credits by the difference between the plans, and no more.
func (t *Trial) JudgeUpgrades() { t.upgrades = true }

// JudgesCredits reports whether the policy says what the credits must be by now.
func (t *Trial) JudgesCredits() bool { return t.wantCredits() != nil }

// Want is the state that the app must have. What is nil is not judged.
type Want struct {
	credits      *span
	access       *bool
	entitlements *[]string
	periodEnd    *time.Time
}

// A span is the right answers when there is more than one, as with rounding.
type span struct {
	lo, hi int64
	// orLess is a second right answer that much lower: a reset may take the opening balance with it.
	orLess int64
}

func (s span) holds(n int64) bool {
	return s.lo <= n && n <= s.hi || s.lo <= n+s.orLess && n+s.orLess <= s.hi
}

func (s span) String() string {
	if s.lo == s.hi {
		return fmt.Sprint(s.lo)
	}
	return fmt.Sprintf("%d to %d", s.lo, s.hi)
}

// Want computes the expected state from the simulator's.
func (t *Trial) Want() Want {
	w := Want{credits: t.wantCredits()}
	var (
		access    bool
		periodEnd time.Time
		pastDue   bool
		unpaid    bool
	)
	for _, sub := range t.subscriptions() {
		live := sub.Status == "active" || sub.Status == "trialing"
		if sub.Status == "past_due" {
			pastDue, live = true, t.r.Config.Policy.PastDue == "keep"
		}
		unpaid = unpaid || sub.Status == "unpaid"
		if live && sub.PeriodEnd.Before(time.Now()) {
			return w // the story is still in the past, and an app may go by the clock
		}
		if live {
			access = true
			if sub.PeriodEnd.After(periodEnd) {
				periodEnd = sub.PeriodEnd
			}
		}
	}
	if !pastDue || t.r.Config.Policy.PastDue != "" {
		w.access = &access
	}
	// What Stripe lists for a customer who is behind with a payment, or deleted, is not documented.
	if pastDue || unpaid || t.deleted {
		return w
	}
	if access {
		w.periodEnd = &periodEnd
	}
	var features []string
	for _, id := range t.customers {
		features = append(features, t.r.sim.Customer(id).Entitlements...)
	}
	slices.Sort(features)
	w.entitlements = new(slices.Compact(features))
	return w
}

// subscriptions are those that the story made. One that the app gives every new user is its own affair.
func (t *Trial) subscriptions() (subs []stripesim.SubscriptionState) {
	for _, id := range t.customers {
		for _, sub := range t.r.sim.Customer(id).Subscriptions {
			if slices.ContainsFunc(t.orders, func(o Order) bool { return o.Subscription == sub.ID }) {
				subs = append(subs, sub)
			}
		}
	}
	return subs
}

// paidPeriods is the allowance of each period that has been paid.
func (t *Trial) paidPeriods() (allowances []int64) {
	for _, sub := range t.subscriptions() {
		for _, price := range sub.PaidPeriods {
			allowances = append(allowances, t.item(price).Credits)
		}
	}
	return allowances
}

func (t *Trial) item(price string) config.Item {
	if i := slices.IndexFunc(t.r.Config.Catalog, func(i config.Item) bool { return i.Price == price }); i >= 0 {
		return t.r.Config.Catalog[i]
	}
	return t.orders[slices.IndexFunc(t.orders, func(o Order) bool { return o.price == price })].item
}

func (t *Trial) wantCredits() *span {
	s, ok := t.wantAllowance()
	if !ok {
		return nil
	}
	policy := t.r.Config.Policy
	for _, o := range t.orders {
		session, _ := t.r.sim.Session(o.Session)
		switch {
		case session.Trial:
			return nil
		case o.item.Interval != "", !session.Paid:
		case session.Dispute == "lost", session.Dispute == "open" && policy.Disputes == "withdraw":
		case session.Refunded > 0 && session.Refunded == session.Amount:
		case session.Refunded > 0 && policy.Refunds == "proportional":
			kept := o.item.Credits * (session.Amount - session.Refunded)
			s.lo += kept / session.Amount
			s.hi += (kept + session.Amount - 1) / session.Amount
		default:
			s.lo += o.item.Credits
			s.hi += o.item.Credits
		}
	}
	return &s
}

// wantAllowance is what subscriptions add to the credits, if the policy says.
func (t *Trial) wantAllowance() (s span, judged bool) {
	periods, renewal := t.paidPeriods(), t.r.Config.Policy.Renewal
	var total int64
	for _, allowance := range periods {
		total += allowance
	}
	paying := slices.DeleteFunc(t.subscriptions(), func(s stripesim.SubscriptionState) bool { return len(s.PaidPeriods) == 0 })
	switch {
	case len(t.planChanges) > 0 && !t.upgrades:
		return s, false
	case total == 0, renewal == "add":
	case len(periods) == 1, renewal == "reset" && len(paying) == 1:
		total, s.orLess = periods[len(periods)-1], t.opening
	default:
		return s, false
	}
	for _, spent := range t.spends {
		if renewal != "reset" || spent.period == len(periods) {
			total -= spent.amount
		}
	}
	s.lo, s.hi = total, total
	for _, o := range t.orders {
		if o.Session == "" { // an app may give the first allowance for the Checkout Session, and there was none
			s.lo -= o.item.Credits
		}
	}
	for _, difference := range t.planChanges {
		s.lo, s.hi = s.lo+min(difference, 0), s.hi+max(difference, 0)
	}
	return s, true
}
