package stripesim

import "cmp"

// The account has one portalConfiguration, which stands for any that an app asks for.
type portalConfiguration struct{ base }

func (*portalConfiguration) kind() *kind { return portalConfigurationKind }

func (p *portalConfiguration) render(version) fields {
	return p.common(portalConfigurationKind, "application default_return_url name").with(fields{
		"active": true, "is_default": true, "updated": p.created, "login_page": fields{"enabled": false, "url": nil},
		"business_profile": null("headline privacy_policy_url terms_of_service_url"),
		"features": fields{
			"customer_update": fields{"enabled": false, "allowed_updates": empty},
			"invoice_history": fields{"enabled": true}, "payment_method_update": fields{"enabled": true, "payment_method_configuration": nil},
			"subscription_cancel": fields{
				"enabled": true, "mode": "at_period_end", "proration_behavior": "none",
				"cancellation_reason": fields{"enabled": false, "feedback_options": nil, "options": empty},
			},
			"subscription_update": fields{
				"enabled": true, "default_allowed_updates": []string{"price"}, "billing_cycle_anchor": nil, "products": nil, "proration_behavior": "none",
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
	return p.common(portalSessionKind, "customer_account flow locale on_behalf_of").without("metadata").with(fields{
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
