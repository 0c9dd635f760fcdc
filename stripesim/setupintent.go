package stripesim

// A setupIntent has succeeded once it has a payment method.
type setupIntent struct {
	base
	method string
}

func (*setupIntent) kind() *kind { return setupIntentKind }

func (i *setupIntent) field(name string) string {
	return choose(name == "payment_method", i.method, i.base.field(name))
}

func (i *setupIntent) render(version) fields {
	return i.common(setupIntentKind, "application automatic_payment_methods cancellation_reason description flow_directions "+
		"last_setup_error latest_attempt mandate next_action on_behalf_of payment_method_options single_use_mandate").with(fields{
		"client_secret": clientSecret(i.id), "customer": ref(i.customer), "payment_method": ref(i.method), "payment_method_types": []string{card},
		"status": choose(i.method == "", "requires_payment_method", "succeeded"), "usage": "off_session",
	})
}

func clientSecret(id string) string { return id + "_secret_" + id[len(id)-14:] }

func createSetupIntent(r *request) any {
	intent := &setupIntent{base: r.Sim.child(r.buyer(), setupIntentKind, r.metadata(nil))}
	if r.ok() {
		r.create(intent, "setup_intent.created")
	}
	return intent
}
