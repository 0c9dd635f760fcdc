package stripesim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

var (
	productKind = &kind{name: "product", prefix: "prod_", shared: true}
	priceKind   = &kind{name: "price", prefix: "price_", shared: true, indexed: []string{"product", "lookup_key"}}
)

var intervals = []string{"day", "week", "month", "year"}

// Price is a price in usd, with a product of its own.
type Price struct {
	ID       string
	Name     string // of the product; also the price's nickname and lookup_key
	Amount   int64  // in cents
	Interval string // day, week, month or year; empty for a one-time price
	Features []string
	Metadata map[string]string // on both the price and its product
}

// AddPrice adds a price to the catalog, without events.
func (s *Sim) AddPrice(p Price) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case p.ID == "" || strings.Contains(p.ID, "/"):
		return fmt.Errorf("stripesim: %q cannot be the id of a price", p.ID)
	case s.objects[p.ID] != nil:
		return fmt.Errorf("stripesim: the price %s is in the catalog twice", p.ID)
	case p.Amount < 0 || p.Amount > maxAmount:
		return fmt.Errorf("stripesim: the amount of %s must be from 0 to %d", p.ID, maxAmount)
	case p.Interval != "" && !slices.Contains(intervals, p.Interval):
		return fmt.Errorf("stripesim: the interval of %s is %q, not one of %s", p.ID, p.Interval, strings.Join(intervals, ", "))
	}
	metadata := maps.Clone(p.Metadata)
	prod := &product{base: s.child(&s.shop, productKind, metadata), name: cmp.Or(p.Name, p.ID), defaultPrice: p.ID, active: true}
	for _, key := range p.Features {
		s.addFeature(prod, s.feature(key))
	}
	s.put(prod)
	added := &price{
		base: s.child(&s.shop, priceKind, metadata), product: prod, amount: p.Amount, currency: "usd",
		cadence: cadence{p.Interval, 1}, nickname: p.Name, lookupKey: p.Name, active: true,
	}
	added.id = p.ID
	s.put(added)
	return nil
}

type product struct {
	base
	name, description, defaultPrice string
	active                          bool
	features                        []*productFeature
}

func (*product) kind() *kind { return productKind }

func (p *product) field(name string) string {
	switch name {
	case "active":
		return strconv.FormatBool(p.active)
	case "name":
		return p.name
	case "description":
		return p.description
	}
	return ""
}

func (p *product) render(version) fields {
	return p.common(productKind, "package_dimensions shippable statement_descriptor tax_code unit_label url").with(fields{
		"active": p.active, "name": p.name, "description": orNull(p.description), "default_price": ref(p.defaultPrice),
		"images": empty, "marketing_features": empty, "type": "service", "updated": p.created,
	})
}

type price struct {
	base
	product                       *product
	amount                        int64
	currency, nickname, lookupKey string
	active                        bool
	cadence
}

func (*price) kind() *kind { return priceKind }

func (p *price) recurring() bool { return p.interval != "" }

func (p *price) field(name string) string {
	switch name {
	case "active":
		return strconv.FormatBool(p.active)
	case "currency":
		return p.currency
	case "lookup_key":
		return p.lookupKey
	case "product":
		return p.product.id
	case "type":
		return choose(p.recurring(), "recurring", "one_time")
	}
	return ""
}

func (p *price) render(version) fields {
	f := p.common(priceKind, "custom_unit_amount recurring tiers_mode transform_quantity").with(fields{
		"active": p.active, "billing_scheme": "per_unit", "currency": p.currency, "lookup_key": orNull(p.lookupKey),
		"nickname": orNull(p.nickname), "product": ref(p.product.id), "tax_behavior": "unspecified", "type": p.field("type"),
		"unit_amount": p.amount, "unit_amount_decimal": decimal(p.amount),
	})
	if p.recurring() {
		f["recurring"] = fields{"interval": p.interval, "interval_count": p.count, "meter": nil, "trial_period_days": nil, "usage_type": "licensed"}
	}
	return f
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

var planKind = &kind{name: "plan"}

// A plan is the older view of a recurring price.
type plan price

func (*plan) kind() *kind { return planKind }

func (p *plan) render(version) fields {
	return p.common(planKind, "meter tiers_mode transform_usage trial_period_days").with(fields{
		"active": p.active, "amount": p.amount, "amount_decimal": decimal(p.amount), "billing_scheme": "per_unit",
		"currency": p.currency, "interval": p.interval, "interval_count": p.count, "nickname": orNull(p.nickname),
		"product": ref(p.product.id), "usage_type": "licensed",
	})
}

func listProducts(r *request) any {
	ids := r.strings("ids")
	return list(r, r.filters("active"), func(p *product) bool { return len(ids) == 0 || slices.Contains(ids, p.id) })
}

func createProduct(r *request) any {
	p := r.readProduct(r.params)
	if id := r.str("id"); id != "" {
		if p.id = id; r.objects[id] != nil {
			r.fail(invalid("id", "Product already exists.").coded("resource_already_exists"))
		}
	}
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
	amount := choose(p.has("unit_amount_decimal"), "unit_amount_decimal", "unit_amount")
	p.require(amount)
	made := &price{
		base: r.Sim.child(&r.shop, priceKind, p.metadata(nil)), product: of, amount: p.integer(amount, 0, 0, maxAmount),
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
