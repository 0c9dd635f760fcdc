package stripesim

import "cmp"

var (
	refundKind  = &kind{name: "refund", prefix: "re_", indexed: []string{"charge", "payment_intent"}}
	disputeKind = &kind{name: "dispute", prefix: "du_", indexed: []string{"charge", "payment_intent"}}
)

// Refund gives back part of a charge, or with amount 0 all that is left, and returns the refund's id.
func (s *Sim) Refund(chargeID string, amount int64) (id string, err error) {
	err = with(s, chargeID, func(c *charge) error {
		made, err := s.refund(c, amount, "", nil)
		id = idOf(made)
		return err
	})
	return id, err
}

// FailRefund makes a refund that had succeeded fail, so that the money is ours again.
func (s *Sim) FailRefund(id string) error {
	return with(s, id, func(r *refund) error {
		if r.failed {
			return invalid("", "The refund %s has already failed.", id)
		}
		before := snapshot(r)
		r.failed = true
		s.emit(r, before, "refund.updated", "charge.refund.updated")
		s.emit(r, nil, "refund.failed")
		return nil
	})
}

// Dispute opens a chargeback for what has not been refunded of a charge, and returns its id.
func (s *Sim) Dispute(chargeID string) (id string, err error) {
	err = with(s, chargeID, func(c *charge) error {
		if c.dispute != nil {
			return invalid("", "The charge %s has already been disputed.", c.id)
		}
		part, err := s.reverse(c, disputeKind, 0, nil)
		if err != nil {
			return err
		}
		c.dispute = &dispute{reversal: part, status: disputeOpen}
		id = c.dispute.id
		s.put(c.dispute)
		s.emit(c.dispute, nil, "charge.dispute.created", "charge.dispute.funds_withdrawn")
		return nil
	})
	return id, err
}

// CloseDispute decides an open dispute.
func (s *Sim) CloseDispute(id string, won bool) error {
	return with(s, id, func(d *dispute) error { return s.closeDispute(d, won) })
}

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

type refund struct {
	reversal
	reason string
	failed bool
}

func (*refund) kind() *kind { return refundKind }

func (r *refund) render(version) fields {
	f := r.common(refundKind, "balance_transaction receipt_number source_transfer_reversal transfer_reversal").without("livemode").with(fields{
		"reason": orNull(r.reason), "status": choose(r.failed, "failed", "succeeded"),
	})
	if r.failed {
		f["failure_reason"] = "expired_or_canceled_card"
	}
	return f
}

func (s *Sim) refund(c *charge, amount int64, reason string, metadata map[string]string) (*refund, error) {
	part, err := s.reverse(c, refundKind, amount, metadata)
	if err != nil {
		return nil, err
	}
	made := &refund{reversal: part, reason: reason}
	s.create(made, "refund.created")
	s.update(c, "charge.refunded", func() { c.refunds = append(c.refunds, made) })
	return made, nil
}

func createRefund(r *request) any {
	c := named[*charge](r, r.params, "charge")
	if p := named[*paymentIntent](r, r.params, "payment_intent"); p != nil {
		if c = p.charge; c == nil {
			r.fail(invalid("payment_intent", "This PaymentIntent has no charge to refund."))
		}
	} else {
		r.require("charge")
	}
	amount, metadata := r.integer("amount", 0, 1, maxAmount), r.metadata(nil)
	reason := r.oneOf("reason", "", "duplicate", "fraudulent", "requested_by_customer")
	if !r.ok() {
		return nil
	}
	made, err := r.refund(c, amount, reason, metadata)
	r.fail(err)
	return made
}

func listChargeRefunds(r *request, c *charge) any {
	return list[*refund](r, where{"charge": c.id}, nil)
}

const disputeOpen = "needs_response"

type dispute struct {
	reversal
	status string
}

func (*dispute) kind() *kind { return disputeKind }

func (d *dispute) render(version) fields {
	return d.common(disputeKind, "").with(fields{
		"balance_transactions": empty, "enhanced_eligibility_types": empty, "evidence": fields{"enhanced_evidence": fields{}},
		"evidence_details": fields{
			"due_by": d.created + 7*day, "enhanced_eligibility": fields{}, "has_evidence": false, "past_due": false, "submission_count": 0,
		},
		"is_charge_refundable": d.status == "won", "reason": "fraudulent", "status": d.status,
	})
}

func (s *Sim) closeDispute(d *dispute, won bool) error {
	if d.status != disputeOpen {
		return invalid("", "The dispute %s is already closed.", d.id)
	}
	s.update(d, "charge.dispute.closed", func() { d.status = choose(won, "won", "lost") })
	if won {
		s.emit(d, nil, "charge.dispute.funds_reinstated")
	}
	return nil
}

func concedeDispute(r *request, d *dispute) any {
	r.fail(r.closeDispute(d, false))
	return d
}
