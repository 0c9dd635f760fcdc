package stripesim

type setupIntent struct {
	base
	method    string
	confirmed bool
}

func (*setupIntent) kind() *kind { return setupIntentKind }

func (i *setupIntent) field(name string) string {
	return choose(name == "payment_method", i.method, i.base.field(name))
}

func (i *setupIntent) render(version) fields {
	return i.common(setupIntentKind, "application automatic_payment_methods cancellation_reason description flow_directions "+
		"allowed_payment_method_types customer_account excluded_payment_method_types managed_payments payment_method_configuration_details "+
		"last_setup_error latest_attempt mandate next_action on_behalf_of payment_method_options single_use_mandate").with(fields{
		"client_secret": clientSecret(i.id), "customer": ref(i.customer), "payment_method": ref(i.method), "payment_method_types": []string{card},
		"status": choose(i.confirmed, "succeeded", choose(i.method == "", "requires_payment_method", "requires_confirmation")), "usage": "off_session",
	})
}

func clientSecret(id string) string { return id + "_secret_" + id[len(id)-14:] }

func createSetupIntent(r *request) any {
	intent := &setupIntent{base: r.Sim.child(r.buyer(), setupIntentKind, r.metadata(nil))}
	method, confirm := r.method(r.params, "payment_method", &intent.base), r.flag("confirm", false)
	if confirm {
		r.require("payment_method")
	}
	if !r.ok() {
		return nil
	}
	intent.method = idOf(method)
	if r.create(intent, "setup_intent.created"); confirm {
		return confirmSetupIntent(r, intent)
	}
	return intent
}

func confirmSetupIntent(r *request, intent *setupIntent) any {
	if intent.confirmed {
		r.fail(invalid("", "This SetupIntent has already succeeded.").coded("setup_intent_unexpected_state"))
	}
	method, ok := r.objects[intent.method].(*paymentMethod)
	if !ok {
		r.require("payment_method")
		method = r.method(r.params, "payment_method", &intent.base)
	}
	if r.ok() && r.charging(method) == succeeded {
		r.attach(method, &intent.base)
		r.confirm(intent, method)
	}
	return intent
}

func (s *Sim) confirm(intent *setupIntent, method *paymentMethod) {
	intent.method, intent.confirmed = method.id, true
	s.emit(intent, nil, "setup_intent.succeeded")
}
