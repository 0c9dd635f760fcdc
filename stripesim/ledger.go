package stripesim

var ledgerEntryKind = &kind{name: "balance_transaction", prefix: "txn_", indexed: []string{"source"}}

// A ledgerEntry is the balance transaction of a charge, where apps read Stripe's fee.
type ledgerEntry struct {
	base
	amount           int64
	currency, source string
}

func (*ledgerEntry) kind() *kind { return ledgerEntryKind }

func (e *ledgerEntry) field(name string) string {
	switch name {
	case "source":
		return e.source
	case "currency":
		return e.currency
	}
	return choose(name == "type", "charge", "")
}

func (e *ledgerEntry) render(version) fields {
	fee := 30 + (e.amount*29+500)/1000 // 2.9% and 30 cents
	return e.common(ledgerEntryKind, "description exchange_rate").without("livemode", "metadata").with(fields{
		"amount": e.amount, "available_on": e.created + 2*day, "balance_type": "payments", "currency": e.currency, "fee": fee, "net": e.amount - fee,
		"fee_details":        []fields{{"amount": fee, "application": nil, "currency": e.currency, "description": "Stripe processing fees", "type": "stripe_fee"}},
		"reporting_category": "charge", "source": ref(e.source), "status": "pending", "type": "charge",
	})
}

func (s *Sim) book(c *charge) {
	entry := &ledgerEntry{s.child(&c.base, ledgerEntryKind, nil), c.amount, c.currency, c.id}
	c.entry = entry.id
	s.put(entry)
}

// getBalance is always zero. Apps call it to try their key.
func getBalance(r *request) any {
	zero := []fields{{"amount": 0, "currency": "usd"}}
	return fields{"object": "balance", "available": zero, "pending": zero, "livemode": r.live}
}
