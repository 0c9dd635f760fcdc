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

// Price is a price in usd.
type Price struct {
	ID       string
	Product  string // its id, which prices may share; by default one is made up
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
	prod, known := s.objects[p.Product].(*product)
	if !known {
		if s.objects[p.Product] != nil || p.Product == p.ID || strings.Contains(p.Product, "/") {
			return fmt.Errorf("stripesim: %q cannot be the id of a product", p.Product)
		}
		prod = &product{base: s.child(&s.shop, productKind, metadata), name: cmp.Or(p.Name, p.ID), defaultPrice: p.ID, active: true}
		prod.id = cmp.Or(p.Product, prod.id)
		s.put(prod)
	}
	for _, key := range p.Features {
		if !slices.ContainsFunc(prod.features, func(f *productFeature) bool { return f.feature.key == key }) {
			s.addFeature(prod, s.feature(key))
		}
	}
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
	return p.common(productKind, "package_dimensions shippable statement_descriptor tax_code tax_details unit_label url").with(fields{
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
