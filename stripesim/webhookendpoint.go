package stripesim

import "cmp"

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
	r.remove(w)
	return tombstone(w)
}
