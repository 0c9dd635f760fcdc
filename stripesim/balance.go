package stripesim

import (
	"cmp"
	"strings"
)

// A balanceEntry is a change of a customer's balance.
type balanceEntry struct {
	base
	amount, ending                         int64
	currency, description, reason, invoice string
}

func (*balanceEntry) kind() *kind { return balanceEntryKind }

func (b *balanceEntry) field(name string) string {
	return choose(name == "invoice", b.invoice, b.base.field(name))
}

func (b *balanceEntry) render(version) fields {
	return b.common(balanceEntryKind, "checkout_session credit_note customer_account").with(fields{
		"amount": b.amount, "currency": b.currency, "customer": ref(b.customer), "description": orNull(b.description),
		"ending_balance": b.ending, "invoice": ref(b.invoice), "type": b.reason,
	})
}

func (s *Sim) adjustBalance(c *customer, entry *balanceEntry) {
	s.update(c, "customer.updated", func() { c.balance, c.currency = c.balance+entry.amount, cmp.Or(c.currency, entry.currency) })
	entry.ending = c.balance
	s.put(entry)
}

func createBalanceEntry(r *request, c *customer) any {
	r.require("amount", "currency")
	entry := &balanceEntry{
		base: r.Sim.child(&c.base, balanceEntryKind, r.metadata(nil)), amount: r.integer("amount", 0, -maxAmount, maxAmount),
		currency: strings.ToLower(r.str("currency")), description: r.str("description"), reason: "adjustment",
	}
	if r.ok() {
		r.adjustBalance(c, entry)
	}
	return entry
}

func listBalance(r *request) any {
	return list[*balanceEntry](r, where{"customer": r.listedCustomer(), "invoice": r.str("invoice")}, nil)
}

func getBalanceEntry(r *request, c *customer) any { return belonging[*balanceEntry](r, c) }
