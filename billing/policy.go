package billing

import (
	"errors"
	"math/bits"
)

// Policy holds a shop's choices. The zero value takes back what the money no
// longer covers, and keeps a subscriber in while Stripe retries their card.
type Policy struct {
	Refunds  RefundPolicy
	Disputes DisputePolicy
	PastDue  PastDuePolicy
}

// RefundPolicy says what a refund takes back. One that fails gives it back again.
type RefundPolicy int

const (
	// RefundsProportional takes back the refunded share.
	RefundsProportional RefundPolicy = iota
	// RefundsFullOnly takes back everything once all is refunded, and nothing before.
	RefundsFullOnly
	// RefundsIgnored takes back nothing.
	RefundsIgnored
)

// DisputePolicy says when a dispute takes back the disputed share. An inquiry,
// which moves no money, never does.
type DisputePolicy int

const (
	// DisputesWithdraw takes it back on opening, and returns it if you win.
	DisputesWithdraw DisputePolicy = iota
	// DisputesOnLoss takes it back once you have lost.
	DisputesOnLoss
	// DisputesIgnored takes back nothing.
	DisputesIgnored
)

// PastDuePolicy says whether a subscription whose renewal failed is
// [Subscription.Active] while Stripe tries again.
type PastDuePolicy int

const (
	// PastDueKeep keeps it active until Stripe gives up.
	PastDueKeep PastDuePolicy = iota
	// PastDueRevoke ends access at the first decline.
	PastDueRevoke
)

func (p Policy) check() error {
	if uint(p.Refunds) > uint(RefundsIgnored) || uint(p.Disputes) > uint(DisputesIgnored) || uint(p.PastDue) > uint(PastDueRevoke) {
		return errors.New("billing: Config.Policy holds a value that is not one of its constants")
	}
	return nil
}

// money is what Stripe says of a payment. It holds no policy, so that a process
// that knows none can record and compare it.
type money struct {
	Amount   int64 `json:"amount"`
	Refunded int64 `json:"refunded,omitzero"`
	Disputed int64 `json:"disputed,omitzero"` // in open disputes
	Lost     int64 `json:"lost,omitzero"`     // in lost disputes
}

func (m money) reversed() int64 { return m.Refunded + m.Disputed + m.Lost }

// kept is the part of m.Amount that still counts as paid.
func (p Policy) kept(m money) int64 {
	var disputed int64
	switch p.Disputes {
	case DisputesWithdraw:
		disputed = m.Disputed + m.Lost
	case DisputesOnLoss:
		disputed = m.Lost
	}
	kept := m.Amount - disputed
	if p.Refunds == RefundsProportional || p.Refunds == RefundsFullOnly && m.Refunded >= kept {
		kept -= m.Refunded
	}
	return max(kept, 0)
}

// share is full × kept ÷ amount, rounded in the buyer's favour. All of a free
// order is kept.
func share(full, kept, amount int64) int64 {
	if kept >= amount {
		return full
	}
	hi, lo := bits.Mul64(uint64(full), uint64(kept))
	quotient, rest := bits.Div64(hi, lo, uint64(amount))
	return int64(quotient + min(rest, 1))
}
