package stripesim

import (
	"slices"
	"unicode/utf8"
)

var (
	featureKind        = &kind{name: "entitlements.feature", prefix: "feat_", shared: true, indexed: []string{"lookup_key"}}
	productFeatureKind = &kind{name: "product_feature", prefix: "prodft_"}
	entitlementKind    = &kind{name: "entitlements.active_entitlement", prefix: "ent_"}
	summaryKind        = &kind{name: "entitlements.active_entitlement_summary"}
)

// SetExtraFeatures entitles a customer to these lookup keys beyond those of its subscriptions,
// in place of any earlier extras.
func (s *Sim) SetExtraFeatures(customerID string, keys []string) error {
	return with(s, customerID, func(c *customer) error {
		c.extras = nil
		for _, key := range keys {
			c.extras = append(c.extras, s.feature(key))
		}
		s.entitle(c)
		return nil
	})
}

// entitle brings a customer's entitlements in line with its subscriptions.
func (s *Sim) entitle(c *customer) {
	var features []*feature
	for _, sub := range having[*subscription](s, c.scope, "customer", c.id) {
		if sub.status == "active" || sub.status == "trialing" || sub.status == "past_due" && !s.config.RevokePastDue {
			for _, item := range sub.items {
				for _, attached := range item.price.product.features {
					features = append(features, attached.feature)
				}
			}
		}
	}
	held := map[*feature]*entitlement{}
	for _, e := range c.entitlements {
		held[e.feature] = e
	}
	var now []*entitlement
	wanted, grew := map[*feature]bool{}, false
	for _, f := range append(features, c.extras...) {
		if wanted[f] {
			continue
		}
		wanted[f] = true
		if held[f] == nil {
			held[f], grew = &entitlement{base: s.child(&c.base, entitlementKind, nil), feature: f}, true
			s.objects[held[f].id] = held[f]
		}
		now = append(now, held[f])
	}
	if !grew && len(now) == len(c.entitlements) {
		return
	}
	for f, e := range held {
		if !wanted[f] {
			delete(s.objects, e.id)
		}
	}
	before := c.summary()
	c.entitlements = now
	s.emit(c.summary(), before, "entitlements.active_entitlement_summary.updated")
}

// A feature never changes.
type feature struct {
	base
	key, name string
}

func (*feature) kind() *kind { return featureKind }

func (f *feature) field(name string) string { return choose(name == "lookup_key", f.key, "") }

func (f *feature) render(version) fields {
	return f.common(featureKind, "").without("created").with(fields{"active": true, "lookup_key": f.key, "name": f.name})
}

// feature finds or makes the feature with a lookup key.
func (s *Sim) feature(key string) *feature {
	if found := having[*feature](s, s.home, "lookup_key", key); len(found) > 0 {
		return found[0]
	}
	f := &feature{base: s.child(&s.shop, featureKind, nil), key: key, name: key}
	s.put(f)
	return f
}

type productFeature struct {
	base
	feature *feature
}

func (*productFeature) kind() *kind { return productFeatureKind }

func (p *productFeature) render(v version) fields {
	return fields{"id": p.id, "object": productFeatureKind.name, "livemode": p.live, "entitlement_feature": p.feature.render(v)}
}

func (s *Sim) addFeature(p *product, f *feature) *productFeature {
	attached := &productFeature{base: s.child(&s.shop, productFeatureKind, nil), feature: f}
	p.features = append(p.features, attached)
	return attached
}

type entitlement struct {
	base
	feature *feature
}

func (*entitlement) kind() *kind { return entitlementKind }

func (e *entitlement) render(version) fields {
	return fields{"id": e.id, "object": entitlementKind.name, "livemode": e.live, "feature": ref(e.feature.id), "lookup_key": e.feature.key}
}

// A summary exists only in events, and has no id.
type summary struct {
	base
	entitlements []*entitlement
}

func (c *customer) summary() *summary {
	return &summary{base{customer: c.id, timeline: c.timeline, scope: c.scope}, c.entitlements}
}

func (*summary) kind() *kind { return summaryKind }

func (s *summary) render(v version) fields {
	return fields{
		"object": summaryKind.name, "customer": s.customer, "livemode": s.live,
		"entitlements": embedded(s.entitlements, "/v1/customer/"+s.customer+"/entitlements", v).without("total_count"),
	}
}

func listEntitlements(r *request) any {
	id, param := r.owner()
	if id == "" {
		r.require("customer")
	}
	if c := r.anyCustomer(id, param); c != nil {
		return listOf(r, c.entitlements)
	}
	return nil
}

func listFeatures(r *request) any {
	archived := r.flag("archived", false)
	return list(r, r.filters("lookup_key"), func(*feature) bool { return !archived })
}

func createFeature(r *request) any {
	r.require("lookup_key", "name")
	f := &feature{base: r.Sim.child(&r.shop, featureKind, r.metadata(nil)), key: r.str("lookup_key"), name: r.str("name")}
	if utf8.RuneCountInString(f.key) > 80 {
		r.fail(invalid("lookup_key", "A lookup key can have up to 80 characters."))
	}
	if len(having[*feature](r.Sim, r.scope, "lookup_key", f.key)) > 0 {
		r.fail(invalid("lookup_key", "A feature already uses that lookup key."))
	}
	if r.ok() {
		r.put(f)
	}
	return f
}

func listProductFeatures(r *request, p *product) any { return listOf(r, p.features) }

func attachFeature(r *request, p *product) any {
	r.require("entitlement_feature")
	f := named[*feature](r, r.params, "entitlement_feature")
	if slices.ContainsFunc(p.features, func(attached *productFeature) bool { return attached.feature == f }) {
		r.fail(invalid("entitlement_feature", "The product already has that feature."))
	}
	if !r.ok() {
		return nil
	}
	return r.addFeature(p, f)
}
