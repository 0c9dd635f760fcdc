package stripesim

import "cmp"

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
		"business_type": nil, "groups": nil, "settings": nil,
		"business_profile": null("annual_revenue estimated_worker_count mcc minority_owned_business_designation product_description " +
			"specified_commercial_transactions_act_url support_address support_email support_phone support_url url").with(fields{"name": "Simulated account"}),
	}
}
