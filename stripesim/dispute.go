package stripesim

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

const disputeOpen = "needs_response"

const evidenceFields = "access_activity_log billing_address cancellation_policy cancellation_policy_disclosure cancellation_rebuttal " +
	"customer_communication customer_email_address customer_name customer_purchase_ip customer_signature duplicate_charge_documentation " +
	"duplicate_charge_explanation duplicate_charge_id product_description receipt refund_policy refund_policy_disclosure " +
	"refund_refusal_explanation service_date service_documentation shipping_address shipping_carrier shipping_date " +
	"shipping_documentation shipping_tracking_number uncategorized_file uncategorized_text"

type dispute struct {
	reversal
	status string
}

func (*dispute) kind() *kind { return disputeKind }

func (d *dispute) render(version) fields {
	return d.common(disputeKind, "").with(fields{
		"balance_transactions": empty, "enhanced_eligibility_types": empty, "evidence": null(evidenceFields).with(fields{"enhanced_evidence": fields{}}),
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
