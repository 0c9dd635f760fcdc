package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/tillproof/tillproof"
)

// ErrMassRevocation means that an audit's repair would take too much away at
// once, which is what the key of another Stripe account looks like.
var ErrMassRevocation = errors.New("billing: stopped before a mass revocation")

// AuditOptions are the options of [Operator.Audit].
type AuditOptions struct {
	// Repair queues each difference that the app can mend.
	Repair bool

	// Budget is the most reads that the audit makes, each of up to 100 objects.
	// The app then spends two or three on each repair. Default 2,000.
	Budget int

	// Entitlements also compares entitlements, with what is left of the budget.
	// Stripe has no list of them all, so that is one read for each customer.
	Entitlements bool

	// NotOurs also lists the payments and subscribers for which [Config.Account] said
	// [NotOurs], so that Repair asks again. Use it after a deploy that said so wrongly.
	NotOurs bool

	// MaxRevocations is how many differences may take something away before Repair
	// stops. By default it stops if they are more than ten and more than a tenth
	// of the subscribers, or of the payments, or if Stripe knows nothing that we do.
	MaxRevocations int

	// Progress, if set, gets the count of reads after each page.
	Progress func(reads int)
}

// An AuditReport is the result of [Operator.Audit].
type AuditReport struct {
	Payments    int          `json:"payments"`  // compared
	Customers   int          `json:"customers"` // compared
	Differences []Difference `json:"differences"`
	Queued      int          `json:"queued"`
	Reads       int          `json:"reads"`

	// Complete is false if the budget ran out before everything was compared.
	Complete bool `json:"complete"`
}

// Audit reads Stripe's objects and lists each difference from what was last
// applied. So it finds what no catch-up can: events that Stripe never made, or no
// longer lists. It does not look at your own tables.
//
// It reads one page at a time and backs off when Stripe is busy, and repairs wait
// behind all other work. With [ErrMassRevocation] it returns the full report, and
// has queued nothing.
func (o *Operator[Tx]) Audit(ctx context.Context, opts AuditOptions) (AuditReport, error) {
	if opts.Budget < 0 || opts.MaxRevocations < 0 {
		return AuditReport{}, errors.New("billing: an audit's budget and limit on revocations cannot be negative")
	}
	app, err := o.app(ctx)
	if err != nil {
		return AuditReport{}, err
	}
	a := &auditor[Tx]{Operator: o, since: app.Since, notOurs: opts.NotOurs, reader: o.stripe.scanner(cmp.Or(opts.Budget, 2000))}
	a.report.Differences = []Difference{}
	if opts.Progress != nil {
		a.reader.onPage = func() error { opts.Progress(a.reader.reads); return nil }
	}
	var linked []record[customerState]
	if app.Customers {
		linked, err = a.customers(ctx)
	}
	if err == nil && app.Payments {
		err = a.payments(ctx)
	}
	if err == nil && opts.Entitlements && app.Entitlements {
		err = a.entitlements(ctx, linked)
	}
	a.report.Reads, a.report.Complete = a.reader.reads, err == nil
	if err != nil && !errors.Is(err, errBudget) {
		return a.report, err
	}
	if !opts.Repair {
		return a.report, nil
	}
	if err := a.checkRevocations(opts.MaxRevocations); err != nil {
		return a.report, err
	}
	for signals := range slices.Chunk(a.repairs, 1000) {
		if err := o.runtime.Signal(ctx, signals...); err != nil {
			return a.report, err
		}
		a.report.Queued += len(signals)
	}
	return a.report, nil
}

type auditor[Tx any] struct {
	*Operator[Tx]
	since   time.Time
	notOurs bool
	reader  *reader
	report  AuditReport
	repairs []tillproof.Signal

	subscribers, payers tally
}

// A tally counts the records that have something to lose.
type tally struct{ held, listed, revoked int }

func (a *auditor[Tx]) add(kind string, t *tally, d Difference) {
	a.report.Differences = append(a.report.Differences, d)
	if d.Revokes {
		t.revoked++
	}
	if d.Problem == Missed || d.Problem == Stale {
		a.repairs = append(a.repairs, signal(kind, d.ID, tillproof.Background))
	}
}

func (a *auditor[Tx]) checkRevocations(limit int) error {
	s, p := a.subscribers, a.payers
	tooMany := func(t tally) bool { return t.revoked > max(10, t.held/10) }
	stranger := s.held+p.held > 0 && s.listed+p.listed == 0 && len(a.report.Differences) > 0
	if limit > 0 && s.revoked+p.revoked <= limit || limit == 0 && !tooMany(s) && !tooMany(p) && !stranger {
		return nil
	}
	return fmt.Errorf("%w: %d of %d subscribers and %d of %d payments would lose something; check that the key is this account's",
		ErrMassRevocation, s.revoked, s.held, p.revoked, p.held)
}

// customers returns the records of those that agree and have an account.
func (a *auditor[Tx]) customers(ctx context.Context) (linked []record[customerState], _ error) {
	ours, err := snapshot[customerState](ctx, a.store, kindCustomer)
	if err != nil {
		return nil, err
	}
	theirs, err := a.reader.allSubscriptions(ctx)
	if err != nil {
		return nil, err
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		a.report.Customers++
		r, had, has := ours[id], ongoing(ours[id].value.Subscriptions), ongoing(theirs[id])
		gives := Policy{}.active
		paying := !r.value.NotOurs && slices.ContainsFunc(had, gives)
		if paying {
			a.subscribers.held++
		}
		if r.exists() && theirs[id] != nil {
			a.subscribers.listed++
		}
		d := Difference{ID: id, Account: r.account, Problem: Stale, Ours: describeAll(had), Stripe: describeAll(has)}
		d.Revokes = paying && !slices.ContainsFunc(has, gives)
		switch {
		case !r.exists(), a.notOurs && r.value.NotOurs && len(has) > 0:
			d.Problem = Missed
		case reflect.DeepEqual(had, has):
			if r.account != "" {
				linked = append(linked, r)
			}
			continue
		case theirs[id] == nil:
			d.Problem = NotAtStripe
		}
		a.add(kindCustomer, &a.subscribers, d)
	}
	return linked, nil
}

func (a *auditor[Tx]) entitlements(ctx context.Context, linked []record[customerState]) error {
	// Those unread for longest are the likeliest to be wrong.
	slices.SortFunc(linked, func(a, b record[customerState]) int { return a.updated.Compare(b.updated) })
	for _, r := range linked {
		had := r.value.Entitlements
		if len(had) == 0 && len(ongoing(r.value.Subscriptions)) == 0 {
			continue
		}
		has, err := a.reader.entitlements(ctx, r.key)
		if err != nil && !missing(err) {
			return err
		}
		d := Difference{ID: r.key, Account: r.account, Problem: Stale, Ours: fmt.Sprint("entitlements ", had), Stripe: fmt.Sprint("entitlements ", has)}
		d.Revokes = slices.ContainsFunc(had, func(key string) bool { return !slices.Contains(has, key) })
		if !slices.Equal(had, has) {
			a.add(kindCustomer, &a.subscribers, d)
		}
	}
	return nil
}

func (a *auditor[Tx]) payments(ctx context.Context) error {
	ours, err := snapshot[paymentState](ctx, a.store, kindPayment)
	if err != nil {
		return err
	}
	for _, r := range ours {
		if r.value.granted() {
			a.payers.held++
		}
	}
	reversals, err := a.reader.allReversals(ctx)
	if err != nil {
		return err
	}
	compare := func(page []listed, _ string) error {
		for _, p := range page {
			if p.paid {
				a.payment(ours[p.key], p, reversals.money(p))
				delete(ours, p.key)
			}
		}
		return nil
	}
	if err := a.reader.eachSessionPage(ctx, "complete", nil, compare); err != nil {
		return err
	}
	if err := a.reader.eachInvoicePage(ctx, "paid", nil, compare); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		if r := ours[key]; r.value.granted() {
			a.add(kindPayment, &a.payers, Difference{key, r.account, NotAtStripe, r.value.describe(), "nothing", true})
		}
	}
	return nil
}

func (a *auditor[Tx]) payment(r record[paymentState], p listed, now money) {
	a.report.Payments++
	if r.exists() {
		a.payers.listed++
	}
	if r.value.NotOurs = r.value.NotOurs && !a.notOurs; !r.value.behind(now) {
		return
	}
	d := Difference{ID: p.key, Account: r.account, Problem: Missed, Ours: "nothing", Stripe: now.describe()}
	switch {
	case r.value.granted():
		d.Problem, d.Ours, d.Revokes = Stale, r.value.describe(), now.reversed() > r.value.reversed()
	case !r.exists() && p.time.Before(a.since):
		d.Problem = NotImported
	}
	a.add(kindPayment, &a.payers, d)
}

// ongoing leaves out ended subscriptions, which Stripe may no longer list for a
// deleted customer.
func ongoing(subscriptions []Subscription) (left []Subscription) {
	for _, s := range subscriptions {
		if s.Status != "canceled" && s.Status != "incomplete_expired" {
			left = append(left, s)
		}
	}
	return left
}
