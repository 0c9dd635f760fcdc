package stripesim

import (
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
	f := c.common(customerKind, "address customer_account default_source discount shipping test_clock").with(fields{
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
