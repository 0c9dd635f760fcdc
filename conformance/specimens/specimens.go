// Package specimens holds the apps that test the suite: one small shop in three sound designs, a naive
// handler, and single flaws that each replace one step of a sound design.
//
// The shop is written without the runtime and knows nothing of the suite. It reads PORT, DATABASE_URL,
// STRIPE_API_BASE, STRIPE_SECRET_KEY and STRIPE_WEBHOOK_SECRET. A sound specimen that fails a check, or a
// flawed one that passes its own, shows a fault in the suite.
package specimens

import "slices"

// Specimen is one app with what the suite should say of it.
type Specimen struct {
	Name string
	// About says in one sentence how it works or what it gets wrong.
	About string
	// Check is the check that it must fail. A sound specimen has none.
	Check string
	// Also lists the other checks that its flaw bears on. It may fail those, and no others.
	Also []string
	// Skips holds the checks that a sound specimen gives the suite no way to exercise, each with words
	// that the reason must have.
	Skips map[string]string

	design design // the advisory lock when zero
	shop   shop
	flaw   func(*app)
}

// Sound reports whether the specimen must never fail a check.
func (s Specimen) Sound() bool { return s.Check == "" }

// All returns every specimen, the sound ones first.
func All() []Specimen {
	return slices.Concat(designs, variants, []Specimen{naive},
		requestFlaws, onceFlaws, faultFlaws, orderFlaws, receiptFlaws, paymentFlaws, subscriptionFlaws, repairFlaws)
}

// Find returns the specimen of that name.
func Find(name string) (Specimen, bool) {
	for _, s := range All() {
		if s.Name == name {
			return s, true
		}
	}
	return Specimen{}, false
}

var designs = []Specimen{
	{Name: "advisory-lock", design: advisoryLock,
		About: "Locks the subject, reads Stripe and writes, all in one transaction."},
	{Name: "leased-inbox", design: leasedInbox,
		About: "Stores a signal and answers at once; workers lease the subject and commit behind a fence."},
	{Name: "autocommit", design: autocommit,
		About: "Has no transactions: each write is one statement, guarded by a unique key or a version."},
}

// strict has the other value of every policy.
var strict = shop{resetAllowance: true, revokePastDue: true, fullRefundsOnly: true, disputesOnLoss: true}

const (
	noPack = "no one-time price"
	noPlan = "no recurring price"
)

var variants = []Specimen{
	{Name: "advisory-lock-strict", design: advisoryLock, shop: strict,
		About: "The advisory lock with the other value of every policy."},
	{Name: "leased-inbox-strict", design: leasedInbox, shop: strict,
		About: "The leased inbox with the other value of every policy."},
	{Name: "autocommit-strict", design: autocommit, shop: strict,
		About: "Autocommit with the other value of every policy."},
	{Name: "only-subscriptions", design: autocommit, shop: shop{noPack: true},
		About: "Sells plans and no pack.",
		Skips: map[string]string{
			"one-time-payment": noPack, "delayed-payment": noPack, "refunds": noPack, "disputes": noPack,
			"remote-effects": "`remote`",
		}},
	{Name: "only-packs", design: autocommit, shop: shop{noPlans: true},
		About: "Sells a pack and no plans.",
		Skips: map[string]string{
			"stale-event": noPlan, "subscription-credits": noPlan, "multiple-subscriptions": noPlan,
			"failed-renewal": noPlan, "unlinked-customer": noPlan, "entitlement-paging": "observe.entitlements",
		}},
	{Name: "own-checkout", design: autocommit, shop: shop{login: true},
		About: "Starts its own Checkout behind a cookie login, and is observed over HTTP."},
	{Name: "integer-ids", design: advisoryLock, shop: shop{integerIDs: true},
		About: "Numbers its accounts in the database."},
}
