package stripesim

import "cmp"

var (
	refundKind  = &kind{name: "refund", prefix: "re_", indexed: []string{"charge", "payment_intent"}}
	disputeKind = &kind{name: "dispute", prefix: "du_", indexed: []string{"charge", "payment_intent"}}
)

// A reversal takes back part of a charge.
type reversal struct {
	base
	amount                   int64
	currency, charge, intent string
}

func (r *reversal) field(name string) string {
	switch name {
	case "charge":
		return r.charge
	case "payment_intent":
		return r.intent
	}
	return ""
}

func (r *reversal) common(k *kind, nulls string) fields {
	return r.base.common(k, nulls).with(fields{"amount": r.amount, "currency": r.currency, "charge": ref(r.charge), "payment_intent": ref(r.intent)})
}

func (s *Sim) reverse(c *charge, k *kind, amount int64, metadata map[string]string) (reversal, error) {
	left := c.amount - c.refunded()
	switch {
	case c.status != succeeded:
		return reversal{}, invalid("", "The charge %s has not succeeded.", c.id)
	case c.dispute != nil && c.dispute.status != "won":
		return reversal{}, invalid("", "The charge %s has been charged back.", c.id).coded("charge_disputed")
	case left == 0:
		return reversal{}, invalid("", "The charge %s has already been refunded.", c.id).coded("charge_already_refunded")
	case amount < 0 || amount > left:
		return reversal{}, invalid("amount", "The amount %d is not within the %d left on the charge %s.", amount, left, c.id)
	}
	return reversal{s.child(&c.base, k, metadata), cmp.Or(amount, left), c.currency, c.id, c.intent}, nil
}
