package stripesim

import (
	"cmp"
	"slices"
	"strings"
)

func listProducts(r *request) any {
	ids := r.strings("ids")
	return list(r, r.filters("active"), func(p *product) bool { return len(ids) == 0 || slices.Contains(ids, p.id) })
}

func createProduct(r *request) any {
	p := r.readProduct(r.params)
	r.claimID(p)
	var first *price
	if r.has("default_price_data") {
		first = r.readPrice(r.hash("default_price_data"), p)
		p.defaultPrice = first.id
	}
	if !r.ok() {
		return nil
	}
	r.create(p, "product.created")
	if first != nil {
		r.create(first, "price.created")
	}
	return p
}

func (r *request) readProduct(p params) *product {
	p.require("name")
	return &product{
		base: r.Sim.child(&r.shop, productKind, p.metadata(nil)),
		name: p.str("name"), description: p.str("description"), active: p.flag("active", true),
	}
}

func updateProduct(r *request, p *product) any {
	next := *p
	next.name, next.description = cmp.Or(r.str("name"), p.name), r.text("description", p.description)
	next.active, next.metadata = r.flag("active", p.active), r.metadata(p.metadata)
	next.defaultPrice = cmp.Or(idOf(named[*price](r, r.params, "default_price")), p.defaultPrice)
	if r.ok() {
		r.update(p, "product.updated", func() { *p = next })
	}
	return p
}

func listPrices(r *request) any {
	keys, interval := r.strings("lookup_keys"), r.hash("recurring").str("interval")
	return list(r, r.filters("active", "currency", "product", "type"), func(p *price) bool {
		return (len(keys) == 0 || slices.Contains(keys, p.lookupKey)) && (interval == "" || interval == p.interval)
	})
}

// readPrice reads a new price, which is not stored yet. A nil product is read from p too.
func (r *request) readPrice(p params, of *product) *price {
	p.require("currency")
	if of == nil {
		if p.has("product_data") {
			of = r.readProduct(p.hash("product_data"))
		} else {
			p.require("product")
			of = named[*product](r, p, "product")
		}
	}
	made := &price{
		base: r.Sim.child(&r.shop, priceKind, p.metadata(nil)), product: of, amount: p.unitAmount(0),
		currency: strings.ToLower(p.str("currency")), nickname: p.str("nickname"), lookupKey: p.str("lookup_key"), active: p.flag("active", true),
	}
	if p.has("recurring") {
		recurring := p.hash("recurring")
		recurring.require("interval")
		recurring.lacks("meter")
		made.cadence = cadence{recurring.oneOf("interval", intervals...), int(recurring.integer("interval_count", 1, 1, 1095))}
	}
	return made
}

// pricing reads an item's price or price_data. keepPrice stores what it made.
func (r *request) pricing(p params) *price {
	if p.has("price_data") {
		inline := r.readPrice(p.hash("price_data"), nil)
		inline.active = false
		return inline
	}
	key := choose(p.has("plan"), "plan", "price")
	p.require(key)
	found := named[*price](r, p, key)
	if found == nil {
		return nil
	}
	if !found.active {
		r.fail(invalid(p.path(key), "The price %s is inactive.", found.id))
	}
	return snapshot(found)
}

// keepPrice stores a price that was given inline, and its product.
func (s *Sim) keepPrice(p *price) {
	if s.objects[p.product.id] == nil {
		s.put(p.product)
	}
	if s.objects[p.id] == nil {
		s.put(snapshot(p))
	}
}

func createPrice(r *request) any {
	p := r.readPrice(r.params, nil)
	if !r.claimLookupKey(p.id, p.lookupKey) {
		return nil
	}
	if r.objects[p.product.id] == nil {
		r.create(p.product, "product.created")
	}
	r.create(p, "price.created")
	return p
}

func updatePrice(r *request, p *price) any {
	next := *p
	next.active, next.metadata = r.flag("active", p.active), r.metadata(p.metadata)
	next.nickname, next.lookupKey = r.text("nickname", p.nickname), r.text("lookup_key", p.lookupKey)
	if r.claimLookupKey(p.id, next.lookupKey) {
		r.update(p, "price.updated", func() { *p = next })
	}
	return p
}

// claimLookupKey frees a key for a price, and reports whether the request may go on.
func (r *request) claimLookupKey(id, key string) bool {
	transfer := r.flag("transfer_lookup_key", false)
	if key == "" || !r.has("lookup_key") {
		return r.ok()
	}
	for _, holder := range having[*price](r.Sim, r.scope, "lookup_key", key) {
		switch {
		case holder.id == id || !r.ok():
		case transfer:
			r.update(holder, "price.updated", func() { holder.lookupKey = "" })
		default:
			r.fail(invalid("lookup_key", "The price %s already uses that lookup key.", holder.id))
		}
	}
	return r.ok()
}

func listPlans(r *request) any {
	p := list(r, r.filters("active", "product"), (*price).recurring)
	if p != nil {
		for i, o := range p.objects {
			p.objects[i] = (*plan)(o.(*price))
		}
	}
	return p
}

func getPlan(r *request, p *price) any {
	if !p.recurring() {
		r.fail(noSuch(planKind, p.id, "id"))
	}
	return (*plan)(p)
}
