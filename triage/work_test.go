package triage_test

import (
	"slices"
	"testing"

	"github.com/tillproof/tillproof/triage"
)

func TestReplayGrantsOnce(t *testing.T) {
	s := newShop(t)
	accounts := []string{"ada", "bob", "eve"}
	for _, account := range accounts {
		s.Break(account, "bad deploy")
		s.Buy(account, "price_pack")
		s.Fail(account, nil)
	}
	parked := must(s.Desk.Work(t.Context(), triage.WorkFilter{Parked: true}))
	equal(t, "replayed", must(s.Desk.Replay(t.Context(), parked[0].Subject())), 1)
	s.Work()
	equal(t, "after one", each(accounts, s.Credits), []int{100, 0, 0})

	equal(t, "replayed", must(s.Desk.ReplayAll(t.Context())), 2)
	s.Work()
	equal(t, "replayed again", must(s.Desk.Replay(t.Context(), parked[0].Subject()))+must(s.Desk.ReplayAll(t.Context())), 0)
	s.Work()
	equal(t, "after all", each(accounts, s.Credits), []int{100, 100, 100})
}

func TestReplayLeavesALeaseAlone(t *testing.T) {
	s := newShop(t)
	s.Exec(`insert into tillproof.work (kind, key, token, run_at) values ('payment', 'cs_1', 7, now() + '1h')`)
	held := triage.Subject{Kind: "payment", Key: "cs_1"}
	equal(t, "replayed", must(s.Desk.Replay(t.Context(), held)), 0)
	equal(t, "dismissed", must(s.Desk.Dismiss(t.Context(), held)), false)
	equal(t, "state", must(s.Desk.Work(t.Context(), triage.WorkFilter{}))[0].State, triage.Running)
}

func TestOnlyResendSendsAMessageWhoseKeyMayBeForgotten(t *testing.T) {
	s := newShop(t)
	s.Break("receipt", "no reply")
	p := s.Buy("ada", "price_pack")
	s.Fail("receipt", nil)
	s.Exec(`update tillproof.messages set first_attempt_at = now() - interval '25h'`)
	message := must(s.Desk.Stuck(t.Context(), p.Customer, ""))[0].Subject()

	must(s.Desk.ReplayAll(t.Context()))
	s.Work()
	must(s.Desk.Replay(t.Context(), message))
	s.Work()
	equal(t, "sends after replays", s.Receipts.Load(), 1)

	equal(t, "resent", must(s.Desk.Resend(t.Context(), message)), true)
	s.Work()
	equal(t, "resent again", must(s.Desk.Resend(t.Context(), message)), false)
	equal(t, "sends", s.Receipts.Load(), 2)
	equal(t, "state", must(s.Desk.Why(t.Context(), message.Key)).State(), triage.Settled)
}

func TestDismissedWorkStaysInTheStoryAndCanBeSignalledAgain(t *testing.T) {
	s := newShop(t)
	s.Break("ada", "no such plan")
	p := s.Buy("ada", "price_pack")
	equal(t, "dismissed", must(s.Desk.Dismiss(t.Context(), triage.Subject{Kind: "payment", Key: p.Session})), true)
	story := must(s.Desk.Why(t.Context(), p.Session))
	equal(t, "after", []any{story.State(), s.Credits("ada")}, []any{triage.Settled, 0})
	if !slices.ContainsFunc(story.Timeline(), func(s triage.Step) bool { return s.Text == "dismissed by an operator" }) {
		t.Errorf("no dismissal in %v", story.Timeline())
	}
	s.Fail("ada", nil)
	s.Refund(p, 100)
	equal(t, "credits", s.Credits("ada"), 90)
}
