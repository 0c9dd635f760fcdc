package stripesim

import "cmp"

var (
	sessionKind = &kind{
		name: "checkout.session", prefix: "cs_",
		indexed: []string{"customer", "payment_intent", "subscription", "email", "client_reference_id", "metadata"},
	}
	lineItemKind = &kind{name: "item", prefix: "li_"}
)

type session struct {
	base
	mode, status, paymentStatus string
	reference, email            string // email is the buyer's, once known
	items                       []*lineItem
	setup                       *sessionSetup
	intent                      *paymentIntent
	sub                         *subscription
	invoice                     *invoice
	setupIntent                 string
}

// sessionSetup is what the session's maker asked for. It never changes.
type sessionSetup struct {
	email, currency, uiMode, locale       string
	url, successURL, cancelURL, returnURL string
	expiresAt                             int64
	methodTypes                           []string
	createCustomer, saveMethod, receipt   bool // receipt is invoice_creation
	order                                 order
	form                                  checkoutForm
	terms                                 terms
	intentMetadata, receiptMetadata       map[string]string
}

func (*session) kind() *kind { return sessionKind }

func (cs *session) field(name string) string {
	switch name {
	case "payment_intent":
		return idOf(cs.intent)
	case "subscription": // Stripe shows it only once the session is complete.
		return choose(cs.status == "complete", idOf(cs.sub), "")
	case "status":
		return cs.status
	case "email":
		return cs.email
	case "client_reference_id":
		return cs.reference
	}
	return cs.base.field(name)
}

// amounts gives the first payment, in which a trial's recurring items cost nothing.
func (cs *session) amounts() (subtotal, discount int64) {
	for _, item := range cs.items {
		subtotal, discount = subtotal+item.subtotal(), discount+item.discount
	}
	return subtotal, discount
}

// payment is the PaymentIntent of the first payment; nil if there is none.
func (cs *session) payment() *paymentIntent {
	if cs.sub != nil && cs.invoice.payment != nil {
		return cs.invoice.payment.intent
	}
	return cs.intent
}

func (cs *session) awaitsPayment() bool {
	p := cs.payment()
	return p != nil && p.status == "processing"
}

func (cs *session) purchase() Purchase {
	p := Purchase{Session: cs.id, Customer: cs.customer, Subscription: idOf(cs.sub), Invoice: idOf(cs.invoice)}
	return p.through(cs.payment())
}

func (in *invoice) purchase() Purchase {
	p := Purchase{Customer: in.customer, Subscription: idOf(in.sub), Invoice: in.id}
	if in.payment == nil {
		return p
	}
	return p.through(in.payment.intent)
}

func (p Purchase) through(intent *paymentIntent) Purchase {
	if intent != nil {
		p.PaymentIntent, p.Charge = intent.id, idOf(intent.charge)
	}
	return p
}

func (cs *session) render(v version) fields {
	set, complete := cs.setup, cs.status == "complete"
	methodTypes := set.methodTypes
	if len(methodTypes) == 0 {
		methodTypes = []string{card, bankDebit}
	}
	f := cs.common(sessionKind, "adaptive_pricing after_expiration allow_promotion_codes amount_subtotal amount_total billing_address_collection "+
		"client_secret collected_information consent consent_collection currency_conversion customer_details invoice_creation payment_link "+
		"payment_method_configuration_details permissions recovered_from saved_payment_method_options shipping_address_collection "+
		"allowed_payment_method_types customer_account integration_identifier managed_payments optional_items origin_context wallet_options "+
		"shipping_cost submit_type total_details url").with(fields{
		"automatic_tax": noTax("liability provider status"), "cancel_url": orNull(set.cancelURL),
		"client_reference_id": orNull(cs.reference), "currency": orNull(set.currency),
		"custom_text": null("after_submit shipping_address submit terms_of_service_acceptance"), "customer": ref(cs.customer),
		"customer_creation": choose(set.createCustomer || cs.mode == "subscription", "always", "if_required"), "customer_email": orNull(set.email),
		"discounts": empty, "expires_at": set.expiresAt, "invoice": ref(choose(complete, idOf(cs.invoice), "")), "locale": orNull(set.locale),
		"mode": cs.mode, "payment_intent": ref(idOf(cs.intent)), "payment_method_collection": choose(cs.mode == "payment", "if_required", "always"),
		"payment_method_options": fields{}, "payment_method_types": methodTypes, "payment_status": cs.paymentStatus,
		"phone_number_collection": fields{"enabled": false}, "setup_intent": ref(cs.setupIntent), "shipping_options": empty, "status": cs.status,
		"subscription": ref(cs.field("subscription")), "success_url": orNull(set.successURL), "ui_mode": orNull(set.uiMode),
	})
	if cs.mode != "setup" {
		subtotal, discount := cs.amounts()
		f["amount_subtotal"], f["amount_total"] = subtotal, subtotal-discount
		f["total_details"] = fields{"amount_discount": discount, "amount_shipping": 0, "amount_tax": 0}
	}
	if cs.mode == "payment" {
		data := null("account_tax_ids custom_fields description footer issuer rendering_options").with(fields{"metadata": hashOf(set.receiptMetadata)})
		f["invoice_creation"] = fields{"enabled": set.receipt, "invoice_data": data}
	}
	if cs.email != "" {
		f["customer_details"] = null("address business_name individual_name name phone").with(fields{"email": cs.email, "tax_exempt": "none", "tax_ids": empty})
	}
	if v < basil {
		f["shipping_details"] = nil
	}
	if f["custom_fields"] = set.form.customFields(complete); complete {
		set.form.fill(f, v)
	}
	if set.returnURL != "" {
		f["return_url"] = set.returnURL
	}
	if cs.status == "open" {
		f["url"] = orNull(set.url)
		if set.url == "" {
			f["client_secret"] = clientSecret(cs.id)
		}
	}
	return f
}

// A lineItem is replaced, never changed, once its session is open.
type lineItem struct {
	base
	price              *price // a snapshot
	quantity, discount int64
	name               string
	onTrial            bool
}

func (*lineItem) kind() *kind { return lineItemKind }

func (i *lineItem) subtotal() int64 { return choose(i.onTrial, 0, i.price.amount*i.quantity) }

func (i *lineItem) render(v version) fields {
	return fields{
		"id": i.id, "object": lineItemKind.name, "adjustable_quantity": nil,
		"amount_discount": i.discount, "amount_subtotal": i.subtotal(), "amount_tax": 0,
		"amount_total": i.subtotal() - i.discount, "currency": i.price.currency, "description": i.name, "metadata": hashOf(i.metadata),
		"price": i.price.render(v), "quantity": i.quantity,
	}
}

func (i *lineItem) billable(at int64) billable {
	return billable{price: i.price, amount: i.subtotal(), quantity: i.quantity, currency: i.price.currency, description: cmp.Or(i.name, i.price.product.name), period: span{at, at}}
}

func sum(items []*lineItem) (total int64) {
	for _, item := range items {
		total += item.subtotal() - item.discount
	}
	return total
}

func pricesOf(items []*lineItem) []*price {
	prices := make([]*price, len(items))
	for i, item := range items {
		prices[i] = item.price
	}
	return prices
}
