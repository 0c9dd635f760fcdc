package billing_test

import (
	"net/http"
	"testing"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/stripesim"
)

func TestOnlyTheCalendarsChangesWaitBehindPurchases(t *testing.T) {
	t.Parallel()
	s := newShop(t, func(c *config) { c.Inbox = true })
	for _, version := range []string{"2022-11-15", stripesim.LatestVersion} {
		p := s.buy(s.user(version), pro)
		for _, step := range []struct {
			name   string
			change func()
			want   tillproof.Priority
		}{
			{"renewal", func() { must(s.sim.Renew(p.Subscription, true)) }, tillproof.Bulk},
			{"change of plan", func() { check(s.sim.ChangePlan(p.Subscription, premium)) }, tillproof.Urgent},
			{"declined renewal", func() { must(s.sim.Renew(p.Subscription, false)) }, tillproof.Bulk},
			{"new card", func() { check(s.sim.Recover(p.Subscription)) }, tillproof.Urgent},
			{"cancellation in the portal", func() { check(s.sim.ScheduleCancel(p.Subscription)) }, tillproof.Urgent},
		} {
			s.news()
			step.change()
			for _, e := range s.news() {
				if e.Type == "customer.subscription.updated" {
					same(t, "status", http.StatusOK, s.post(e.Body(version)))
				}
			}
			var got tillproof.Priority
			check(s.pool.QueryRow(t.Context(), `select priority from tillproof.work where key = $1`, p.Customer).Scan(&got))
			same(t, version+" "+step.name, step.want, got)
			s.drain()
		}
	}
}

func TestRenewalIsKnownByItsOwnSessionWithoutAnotherRead(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.visitor("ann")
	s.visitor("bob")
	ann := s.checkout(stripesim.SessionParams{Reference: "ann", Prices: []string{pro}}, stripesim.PayOptions{})
	s.deliverNew()
	before := s.sim.Reads()
	check(s.settle("payment", must(s.sim.Renew(ann.Subscription, true))))
	same(t, "reads", 1, s.sim.Reads()-before)

	// The session on the customer's record began another subscription than this one.
	bob := s.checkout(stripesim.SessionParams{Customer: ann.Customer, Reference: "bob", Prices: []string{premium}}, stripesim.PayOptions{})
	check(s.settle("payment", bob.Invoice))
	same(t, "credits", []int64{2000, 3000}, []int64{s.state("ann").Credits, s.state("bob").Credits})
}
