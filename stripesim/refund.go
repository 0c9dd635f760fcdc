package stripesim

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

type refund struct {
	reversal
	reason string
	failed bool
}

func (*refund) kind() *kind { return refundKind }

func (r *refund) render(version) fields {
	f := r.common(refundKind, "balance_transaction customer customer_account payment_method receipt_number source_transfer_reversal transfer_reversal").without("livemode").with(fields{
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
