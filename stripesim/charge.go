package stripesim

import (
	"cmp"
	"slices"
	"strconv"
)

type charge struct {
	base
	terms
	status                            outcome
	intent, method, methodType, email string
	refunds                           []*refund
	entry                             string // the balance transaction
	dispute                           *dispute
}

func (*charge) kind() *kind { return chargeKind }

func (c *charge) detach() {
	c.refunds = slices.Clone(c.refunds)
	for i, r := range c.refunds {
		c.refunds[i] = snapshot(r)
	}
}

func (c *charge) refunded() (total int64) {
	for _, r := range c.refunds {
		if !r.failed {
			total += r.amount
		}
	}
	return total
}

func (c *charge) refundList(v version) fields {
	newestFirst := slices.Clone(c.refunds)
	slices.Reverse(newestFirst)
	return embedded(newestFirst, "/v1/charges/"+c.id+"/refunds", v)
}

func (c *charge) field(name string) string {
	switch name {
	case "payment_intent":
		return c.intent
	case "status":
		return string(c.status)
	case "disputed":
		return strconv.FormatBool(c.dispute != nil)
	case "refunded":
		return strconv.FormatBool(c.refunded() == c.amount)
	}
	return cmp.Or(c.terms.field(name), c.base.field(name))
}

func (c *charge) render(v version) fields {
	failed := c.status == declined
	f := c.common(chargeKind, "application application_fee application_fee_amount calculated_statement_descriptor "+
		"failure_balance_transaction failure_code failure_message on_behalf_of receipt_number review shipping source_transfer "+
		"statement_descriptor statement_descriptor_suffix transfer_data transfer_group").with(c.terms.render(v)).with(fields{
		"balance_transaction": ref(c.entry), "amount_captured": choose(failed, 0, c.amount), "amount_refunded": c.refunded(), "billing_details": billingDetails(c.email),
		"captured": !failed, "customer": ref(c.customer), "dispute": ref(idOf(c.dispute)), "disputed": c.dispute != nil, "fraud_details": fields{},
		"paid": c.status == succeeded, "payment_intent": ref(c.intent), "payment_method": c.method,
		"payment_method_details": methodDetails(c.methodType, chargedNulls), "refunded": c.refunded() == c.amount, "status": c.status,
		"receipt_url": choose[any](c.status == succeeded, "https://pay.stripe.com/receipts/payment/"+c.id, nil),
		"outcome": null("advice_code network_advice_code network_decline_code reason seller_message").with(fields{
			"network_status": choose(failed, "declined_by_network", "approved_by_network"), "risk_level": "normal",
			"type": choose(failed, "issuer_declined", "authorized"),
		}),
	})
	if failed {
		f["failure_code"], f["failure_message"] = cardDeclined().Code, cardDeclined().Message
	}
	if v < slimCharges {
		f["refunds"] = c.refundList(v)
	}
	return f
}
