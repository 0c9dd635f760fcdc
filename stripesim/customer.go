package stripesim

import (
	"cmp"
	"maps"
	"strings"
)

var (
	customerKind     = &kind{name: "customer", prefix: "cus_", indexed: []string{"email", "metadata"}}
	balanceEntryKind = &kind{name: "customer_balance_transaction", prefix: "cbtxn_", indexed: []string{"customer"}}
)

// CustomerParams describes a new customer.
type CustomerParams struct {
	Email, Name string
	Metadata    map[string]string
}

// NewCustomer makes a customer and returns its id.
func (s *Sim) NewCustomer(p CustomerParams) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.newCustomer(stranger(s.home), p)
	s.create(c, "customer.created")
	return c.id
}

// DeleteCustomer deletes a customer, which ends its subscriptions.
func (s *Sim) DeleteCustomer(id string) error {
	return with(s, id, func(c *customer) error {
		s.deleteCustomer(c)
		return nil
	})
}

func (s *Sim) newCustomer(parent *base, p CustomerParams) *customer {
	c := &customer{base: s.child(parent, customerKind, maps.Clone(p.Metadata)), email: p.Email, name: p.Name}
	c.customer = c.id
	return c
}

func (s *Sim) deleteCustomer(c *customer) {
	c.extras = nil
	for _, sub := range having[*subscription](s, c.scope, "customer", c.id) {
		if !sub.ended() {
			s.end(sub)
		}
	}
	s.entitle(c)
	c.deleted = true
	s.emit(c, nil, "customer.deleted")
}

func (s *Sim) customerOf(b *base) *customer { return s.objects[b.customer].(*customer) }

type customer struct {
	base
	email, name, phone, description string
	currency, paymentMethod         string
	address                         map[string]string
	locales                         []string
	balance, invoices               int64
	deleted                         bool
	extras                          []*feature
	entitlements                    []*entitlement
}

func (*customer) kind() *kind { return customerKind }

func (c *customer) field(name string) string {
	switch name {
	case "email":
		return c.email
	case "name":
		return c.name
	case "phone":
		return c.phone
	}
	return ""
}

func (c *customer) invoicePrefix() string { return strings.ToUpper(c.id[len(c.id)-8:]) }

const addressFields = "city country line1 line2 postal_code state"

func (c *customer) render(version) fields {
	f := c.common(customerKind, "address default_source discount shipping test_clock").with(fields{
		"email": orNull(c.email), "name": orNull(c.name), "phone": orNull(c.phone), "description": orNull(c.description),
		"balance": c.balance, "currency": orNull(c.currency), "delinquent": false, "tax_exempt": "none",
		"invoice_prefix": c.invoicePrefix(), "next_invoice_sequence": c.invoices + 1, "preferred_locales": append([]string{}, c.locales...),
		"invoice_settings": null("custom_fields footer rendering_options").with(fields{"default_payment_method": ref(c.paymentMethod)}),
	})
	if len(c.address) > 0 {
		f["address"] = null(addressFields).with(hashOf(c.address))
	}
	if c.deleted {
		f["deleted"] = true
	}
	return f
}

// owner is the customer that a list is for: the one in the path, or else in the parameters.
func (r *request) owner() (id, param string) {
	if len(r.ids) > 0 {
		return r.ids[0], "id"
	}
	return r.str("customer"), "customer"
}

// anyCustomer is like lookup, but also finds a deleted customer.
func (r *request) anyCustomer(id, param string) *customer {
	if c, ok := r.objects[id].(*customer); ok && c.deleted && c.scope == r.scope {
		return c
	}
	return lookup[*customer](r, id, param)
}

func getCustomer(r *request) any { return r.anyCustomer(r.owner()) }

// readCustomer returns c as the parameters would leave it.
func (r *request) readCustomer(c customer) customer {
	c.email, c.name, c.phone = r.text("email", c.email), r.text("name", c.name), r.text("phone", c.phone)
	c.description, c.metadata = r.text("description", c.description), r.metadata(c.metadata)
	c.balance = r.integer("balance", c.balance, -maxAmount, maxAmount)
	if r.given("preferred_locales") {
		c.locales = r.strings("preferred_locales")
	}
	if r.given("address") {
		address := r.hash("address")
		c.address = map[string]string{}
		for name := range strings.FieldsSeq(addressFields) {
			if address.has(name) {
				c.address[name] = address.str(name)
			}
		}
	}
	return c
}

func createCustomer(r *request) any {
	c := r.newCustomer(stranger(r.scope), CustomerParams{})
	*c = r.readCustomer(*c)
	method := r.method(r.params, "payment_method", &c.base)
	if r.hash("invoice_settings").has("default_payment_method") {
		r.require("payment_method")
		c.paymentMethod = idOf(method)
	}
	if !r.ok() {
		return nil
	}
	r.create(c, "customer.created")
	if method != nil {
		r.attach(method, &c.base)
	}
	return c
}

func updateCustomer(r *request, c *customer) any {
	next := r.readCustomer(*c)
	if settings := r.hash("invoice_settings"); settings.given("default_payment_method") {
		next.paymentMethod = idOf(named[*paymentMethod](r, settings, "default_payment_method"))
	}
	if r.ok() {
		r.update(c, "customer.updated", func() { *c = next })
	}
	return c
}

func deleteCustomer(r *request, c *customer) any {
	r.Sim.deleteCustomer(c)
	return c
}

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
	return b.common(balanceEntryKind, "checkout_session credit_note").with(fields{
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

func listBalance(r *request, c *customer) any {
	return list[*balanceEntry](r, where{"customer": c.id, "invoice": r.str("invoice")}, nil)
}

func getBalanceEntry(r *request, c *customer) any { return belonging[*balanceEntry](r, c) }

// belonging is the second object that the path names, if it is that customer's.
func belonging[T object](r *request, c *customer) T {
	o := lookup[T](r, r.ids[1], "id")
	if r.ok() && o.head().customer != c.id {
		r.fail(noSuch(o.kind(), r.ids[1], "id"))
	}
	return o
}
