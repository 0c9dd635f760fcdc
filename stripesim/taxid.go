package stripesim

import "cmp"

var taxIDKind = &kind{name: "tax_id", prefix: "txi_", indexed: []string{"customer"}}

// A taxID never changes.
type taxID struct {
	base
	idType, value string
}

func (*taxID) kind() *kind { return taxIDKind }

func (t *taxID) render(version) fields {
	return t.common(taxIDKind, "country customer_account owner verification").without("metadata").with(fields{"customer": ref(t.customer), "type": t.idType, "value": t.value})
}

func (r *request) readTaxID(p params, c *customer) *taxID {
	p.require("type", "value")
	return &taxID{r.Sim.child(&c.base, taxIDKind, nil), p.str("type"), p.str("value")}
}

func createTaxID(r *request, c *customer) any {
	id := r.readTaxID(r.params, c)
	if r.ok() {
		r.create(id, "customer.tax_id.created")
	}
	return id
}

func listTaxIDs(r *request) any {
	owner := cmp.Or(r.listedCustomer(), r.hash("owner").str("customer"))
	return list(r, where{"customer": owner}, func(*taxID) bool { return owner != "" })
}
