package stripesim

import (
	"cmp"
	"slices"
)

var (
	webhookEndpointKind     = &kind{name: "webhook_endpoint", prefix: "we_", shared: true}
	portalConfigurationKind = &kind{name: "billing_portal.configuration", prefix: "bpc_", shared: true}
	portalSessionKind       = &kind{name: "billing_portal.session", prefix: "bps_"}
)

// openAccount makes what an account has before its first sale.
func (s *Sim) openAccount() {
	s.portal = &portalConfiguration{s.child(&s.shop, portalConfigurationKind, nil)}
	s.put(s.portal)
	s.webhook = &webhookEndpoint{
		base: s.child(&s.shop, webhookEndpointKind, nil), url: "https://example.com/webhook", events: s.config.Events, version: s.config.APIVersion,
	}
	s.put(s.webhook)
}

func getAccount(r *request) any {
	id := cmp.Or(r.account, r.shop.id)
	if len(r.ids) > 0 {
		id = r.ids[0]
	}
	return fields{
		"id": id, "object": "account", "type": "standard", "country": "US", "default_currency": "usd", "created": r.shop.created,
		"email": "owner@example.com", "charges_enabled": true, "payouts_enabled": true, "details_submitted": true, "metadata": fields{},
		"business_profile": fields{"name": "Simulated account"},
	}
}

// A webhookEndpoint is a record for the API to show. What is delivered follows Config.Events.
type webhookEndpoint struct {
	base
	url, description, version string
	events                    []string
	disabled                  bool
}

func (*webhookEndpoint) kind() *kind { return webhookEndpointKind }

func (w *webhookEndpoint) render(version) fields {
	return w.common(webhookEndpointKind, "application").with(fields{
		"api_version": orNull(w.version), "description": orNull(w.description), "enabled_events": w.events,
		"status": choose(w.disabled, "disabled", "enabled"), "url": w.url,
	})
}

func createWebhookEndpoint(r *request) any {
	r.require("url", "enabled_events")
	w := &webhookEndpoint{base: r.Sim.child(&r.shop, webhookEndpointKind, nil), version: r.str("api_version")}
	updateWebhookEndpoint(r, w)
	return w.render(r.version).with(fields{"secret": r.config.WebhookSecret})
}

func updateWebhookEndpoint(r *request, w *webhookEndpoint) any {
	next := *w
	next.url, next.description = cmp.Or(r.str("url"), w.url), r.text("description", w.description)
	next.metadata, next.disabled = r.metadata(w.metadata), r.flag("disabled", w.disabled)
	if r.has("enabled_events") {
		next.events = r.strings("enabled_events")
	}
	if r.ok() {
		*w = next
		r.put(w)
	}
	return w
}

func deleteWebhookEndpoint(r *request, w *webhookEndpoint) any {
	all := indexKey{kind: webhookEndpointKind}
	r.indexes[all] = slices.DeleteFunc(r.indexes[all], func(o object) bool { return o == w })
	delete(r.objects, w.id)
	return tombstone(w)
}

// The account has one portalConfiguration, which stands for any that an app asks for.
type portalConfiguration struct{ base }

func (*portalConfiguration) kind() *kind { return portalConfigurationKind }

func (p *portalConfiguration) render(version) fields {
	return p.common(portalConfigurationKind, "application default_return_url name").with(fields{
		"active": true, "is_default": true, "updated": p.created, "login_page": fields{"enabled": false, "url": nil},
		"business_profile": null("headline privacy_policy_url terms_of_service_url"),
		"features": fields{
			"customer_update": fields{"enabled": false, "allowed_updates": empty},
			"invoice_history": fields{"enabled": true}, "payment_method_update": fields{"enabled": true},
			"subscription_cancel": fields{
				"enabled": true, "mode": "at_period_end", "proration_behavior": "none", "cancellation_reason": fields{"enabled": false, "options": empty},
			},
			"subscription_update": fields{
				"enabled": true, "default_allowed_updates": []string{"price"}, "proration_behavior": "none",
				"schedule_at_period_end": fields{"conditions": empty}, "trial_update_behavior": "continue_trial",
			},
		},
	})
}

func getPortalConfiguration(r *request) any { return r.portal }

type portalSession struct {
	base
	configuration, url, returnURL string
}

func (*portalSession) kind() *kind { return portalSessionKind }

func (p *portalSession) render(version) fields {
	return p.common(portalSessionKind, "flow locale on_behalf_of").without("metadata").with(fields{
		"configuration": ref(p.configuration), "customer": p.customer, "return_url": orNull(p.returnURL), "url": p.url,
	})
}

func createPortalSession(r *request) any {
	r.require("customer")
	p := &portalSession{base: r.Sim.child(r.buyer(), portalSessionKind, nil), configuration: r.portal.id, returnURL: r.str("return_url")}
	p.url = cmp.Or(r.config.PagesURL, "https://billing.stripe.com") + "/p/session/" + p.id
	if r.ok() {
		r.create(p, "billing_portal.session.created")
	}
	return p
}
