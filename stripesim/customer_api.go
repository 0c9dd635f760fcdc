package stripesim

import "strings"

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

// listedCustomer is the id of the owner, which may have been deleted; empty if there is none.
func (r *request) listedCustomer() string {
	id, param := r.owner()
	if id != "" {
		r.anyCustomer(id, param)
	}
	return id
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
	var taxIDs []*taxID
	for _, p := range r.hashes("tax_id_data") {
		taxIDs = append(taxIDs, r.readTaxID(p, c))
	}
	if !r.ok() {
		return nil
	}
	r.create(c, "customer.created")
	for _, id := range taxIDs {
		r.create(id, "customer.tax_id.created")
	}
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
	r.deleteCustomer(c)
	return c
}

func createCustomerSession(r *request) any {
	r.require("customer", "components")
	return fields{
		"object": "customer_session", "client_secret": r.newID("cuss_secret_"), "created": r.now(), "expires_at": r.now() + 30*60,
		"customer": ref(r.buyer().customer), "customer_account": nil, "livemode": r.live,
	}
}

// belonging is the second object that the path names, if it is that customer's.
func belonging[T object](r *request, c *customer) T {
	o := lookup[T](r, r.ids[1], "id")
	if r.ok() && o.head().customer != c.id {
		r.fail(noSuch(o.kind(), r.ids[1], "id"))
	}
	return o
}
