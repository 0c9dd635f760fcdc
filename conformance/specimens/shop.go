package specimens

import "slices"

// shop is what a specimen sells and on what terms. The zero value is the usual shop.
type shop struct {
	resetAllowance  bool // a paid period replaces the allowance instead of adding to it
	revokePastDue   bool
	fullRefundsOnly bool
	disputesOnLoss  bool

	noPack, noPlans bool
	login           bool // sign-up, Checkout and observers are pages behind a cookie
	integerIDs      bool
	webhookOnly     bool     // no success page and no repair
	oldEvents       bool     // the endpoint was made before 2025-03-31
	events          []string // the endpoint's event types; all when empty
}

type product struct {
	Price           string
	Amount, Credits int64
	Features        []string // a pack has none
}

var (
	creditPack = product{Price: "price_pack", Amount: 1000, Credits: 500}
	plans      = []product{
		{Price: "price_pro", Amount: 2000, Credits: 1000, Features: []string{"reports", "api"}},
		{Price: "price_max", Amount: 5000, Credits: 3000, Features: []string{"reports", "api", "sso"}},
	}
)

func (s shop) catalog() []product {
	var all []product
	if !s.noPack {
		all = append(all, creditPack)
	}
	if !s.noPlans {
		all = append(all, plans...)
	}
	return all
}

func (s shop) product(price string) (product, bool) {
	all := s.catalog()
	if i := slices.IndexFunc(all, func(p product) bool { return p.Price == price }); i >= 0 {
		return all[i], true
	}
	return product{}, false
}

// observers are the queries that say what an account has.
func (s shop) observers() map[string]string {
	all := map[string]string{"credits": "select packs + allowance from accounts where id = ${account}"}
	if !s.noPlans {
		all["entitlements"] = "select distinct jsonb_array_elements_text(features) from entitlements where account = ${account}"
		all["access"] = "select bool_or(live) from subscriptions where account = ${account}"
		all["period_end"] = "select max(period_end) from subscriptions where account = ${account} and live"
	}
	return all
}

// givesAccess is the policy on failed renewals.
func (s shop) givesAccess(sub subscription) bool {
	return sub.Status == "active" || sub.Status == "trialing" || sub.Status == "past_due" && !s.revokePastDue
}

// afterRefunds is the policy on refunds: the credits that the buyer keeps.
func (s shop) afterRefunds(credits int64, c charge) int64 {
	switch {
	case c.AmountRefunded >= c.Amount:
		return 0
	case s.fullRefundsOnly:
		return credits
	}
	return credits * (c.Amount - c.AmountRefunded) / c.Amount
}

// forfeits is the policy on disputes: whether this one costs the buyer the pack.
func (s shop) forfeits(d dispute) bool {
	open := d.Status == "needs_response" || d.Status == "under_review"
	return d.Status == "lost" || open && !s.disputesOnLoss
}
