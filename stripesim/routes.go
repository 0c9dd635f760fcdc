package stripesim

import "strings"

type route struct {
	method string
	path   []string // * stands for an id
	// params are those that it takes, and ignores unless its handler reads them. Any other is
	// refused as unknown, since ignoring it could give a wrong answer.
	params []string
	handle handler
}

const (
	paged    = "limit starting_after ending_before "
	dated    = paged + "created "
	searched = "query limit page"

	// Amounts are never discounted or taxed. Before basil, coupons were parameters of their own.
	discountParams = "coupon promotion_code "
	connectParams  = "on_behalf_of transfer_data "
	methodParams   = "payment_method_types allowed_payment_method_types excluded_payment_method_types payment_method_configuration payment_method_options "

	customerParams = "email name description phone metadata address balance invoice_settings preferred_locales " +
		"business_name individual_name invoice_prefix next_invoice_sequence shipping tax tax_exempt cash_balance " + discountParams
	productParams      = "name active description metadata images marketing_features package_dimensions shippable statement_descriptor tax_code tax_details unit_label url "
	priceParams        = "active lookup_key transfer_lookup_key metadata nickname tax_behavior currency_options "
	subscriptionParams = "items metadata description cancel_at cancel_at_period_end default_payment_method trial_end trial_from_plan " +
		"trial_settings payment_behavior proration_behavior collection_method days_until_due automatic_tax invoice_settings off_session payment_settings " +
		"add_invoice_items application_fee_percent default_tax_rates discounts " + discountParams + connectParams
	itemParams    = "price price_data quantity metadata proration_behavior proration_date payment_behavior discounts tax_rates "
	invoiceParams = "metadata description auto_advance automatic_tax custom_fields days_until_due due_date footer payment_settings rendering statement_descriptor " +
		"account_tax_ids application_fee_amount collection_method default_payment_method default_tax_rates discounts effective_at issuer shipping_cost shipping_details " + connectParams
	previewParams  = "customer subscription automatic_tax currency customer_details discounts issuer on_behalf_of preview_mode subscription_details "
	couponParams   = "id name metadata amount_off percent_off currency currency_options duration duration_in_months applies_to max_redemptions redeem_by "
	refundParams   = "amount reason metadata instructions_email refund_application_fee reverse_transfer "
	portalParams   = "business_profile default_return_url features login_page metadata name "
	confirmParams  = "off_session return_url error_on_requires_action mandate mandate_data radar_options use_stripe_sdk "
	chargingParams = "payment_method capture_method receipt_email shipping setup_future_usage amount_details hooks payment_details " + methodParams
	intentParams   = "amount metadata description statement_descriptor statement_descriptor_suffix application_fee_amount transfer_data transfer_group " + chargingParams
	setupParams    = "payment_method payment_method_options mandate_data return_url use_stripe_sdk "
	webhookParams  = "url enabled_events description metadata "
)

// routes is matched in order, so a word comes before the * that would take it for an id.
var routes = []*route{
	at("GET account", getAccount, ""),
	at("GET accounts/*", getAccount, ""),
	at("GET balance", getBalance, ""),
	at("GET balance_transactions", listBy[*ledgerEntry]("source", "currency", "type"), dated+"source currency type"),
	at("GET balance_transactions/*", get[*ledgerEntry], ""),
	at("GET events", listEvents, dated+"type types delivery_success"),
	at("GET events/*", getEvent, ""),
	at("GET webhook_endpoints", listBy[*webhookEndpoint](), paged),
	at("POST webhook_endpoints", createWebhookEndpoint, webhookParams+"api_version connect"),
	at("GET webhook_endpoints/*", get[*webhookEndpoint], ""),
	at("POST webhook_endpoints/*", on(updateWebhookEndpoint), webhookParams+"disabled"),
	at("DELETE webhook_endpoints/*", on(deleteWebhookEndpoint), ""),

	at("GET products", listProducts, dated+"active ids"),
	at("POST products", createProduct, productParams+"id type default_price_data"),
	at("GET products/search", search(productKind, "active", "name", "description"), searched),
	at("GET products/*", get[*product], ""),
	at("POST products/*", on(updateProduct), productParams+"default_price"),
	at("GET products/*/features", on(listProductFeatures), paged),
	at("POST products/*/features", on(attachFeature), "entitlement_feature"),
	at("GET prices", listPrices, dated+"active currency product type lookup_keys recurring"),
	at("POST prices", createPrice, priceParams+"currency unit_amount unit_amount_decimal product product_data recurring billing_scheme"),
	at("GET prices/search", search(priceKind, "active", "currency", "lookup_key", "product", "type"), searched),
	at("GET prices/*", get[*price], ""),
	at("POST prices/*", on(updatePrice), priceParams),
	at("GET plans", listPlans, dated+"active product"),
	at("GET plans/*", on(getPlan), ""),
	at("GET coupons", listBy[*coupon](), dated),
	at("POST coupons", createCoupon, couponParams),
	at("GET coupons/*", getCoupon, ""),
	at("GET entitlements/features", listFeatures, paged+"lookup_key archived"),
	at("POST entitlements/features", createFeature, "lookup_key name metadata"),
	at("GET entitlements/features/*", get[*feature], ""),
	at("GET entitlements/active_entitlements", listEntitlements, paged+"customer"),
	at("GET entitlements/active_entitlements/*", get[*entitlement], ""),
	at("GET customer/*/entitlements", listEntitlements, paged),

	at("GET customers", listBy[*customer]("email"), dated+"email"),
	at("POST customers", createCustomer, customerParams+"payment_method tax_id_data"),
	at("GET customers/search", search(customerKind, "email", "name", "phone"), searched),
	at("GET customers/*", getCustomer, ""),
	at("POST customers/*", on(updateCustomer), customerParams),
	at("DELETE customers/*", on(deleteCustomer), ""),
	at("GET customers/*/balance_transactions", listBalance, dated+"invoice"),
	at("POST customers/*/balance_transactions", on(createBalanceEntry), "amount currency description metadata"),
	at("GET customers/*/balance_transactions/*", on(getBalanceEntry), ""),
	at("GET customers/*/payment_methods", listPaymentMethods, paged+"type"),
	at("GET customers/*/payment_methods/*", on(getCustomerPaymentMethod), ""),
	at("GET customers/*/subscriptions", listSubscriptions, paged),
	at("GET customers/*/subscriptions/*", on(getCustomerSubscription), ""),
	at("GET customers/*/sources", nothing, paged+"object"),
	at("GET customers/*/tax_ids", listTaxIDs, paged),
	at("POST customers/*/tax_ids", on(createTaxID), "type value"),
	at("POST customer_sessions", createCustomerSession, "customer components"),
	at("POST billing/meter_events", createMeterEvent, "event_name identifier payload timestamp"),

	at("GET checkout/sessions", listSessions, dated+"customer customer_details payment_intent payment_link subscription status"),
	at("POST checkout/sessions", createSession, "mode line_items customer customer_email customer_creation client_reference_id metadata "+
		"currency success_url cancel_url return_url ui_mode expires_at subscription_data payment_intent_data setup_intent_data invoice_creation "+
		methodParams+"discounts shipping_options payment_method_collection "+
		"payment_method_data saved_payment_method_options adaptive_pricing after_expiration allow_promotion_codes automatic_tax "+
		"billing_address_collection branding_settings consent_collection custom_fields custom_text customer_update integration_identifier locale "+
		"managed_payments name_collection optional_items origin_context permissions phone_number_collection redirect_on_completion "+
		"shipping_address_collection submit_type tax_id_collection wallet_options"),
	at("GET checkout/sessions/*", get[*session], ""),
	at("POST checkout/sessions/*", setMetadata[*session](""), "metadata collected_information shipping_options"),
	at("GET checkout/sessions/*/line_items", on(listSessionItems), paged),
	at("POST checkout/sessions/*/expire", on(expireSession), ""),
	at("POST billing_portal/sessions", createPortalSession, "customer return_url configuration flow_data locale on_behalf_of"),
	at("GET billing_portal/configurations", listBy[*portalConfiguration](), paged+"active is_default"),
	at("POST billing_portal/configurations", getPortalConfiguration, portalParams),
	at("GET billing_portal/configurations/*", getPortalConfiguration, ""),
	at("POST billing_portal/configurations/*", getPortalConfiguration, portalParams+"active"),

	at("GET subscriptions", listSubscriptions, dated+"customer price plan status collection_method current_period_start current_period_end"),
	at("POST subscriptions", createSubscription, subscriptionParams+"customer currency billing_mode trial_period_days"),
	at("GET subscriptions/search", search(subscriptionKind, "status"), searched),
	at("GET subscriptions/*", get[*subscription], ""),
	at("POST subscriptions/*", on(updateSubscription), subscriptionParams+"billing_cycle_anchor cancellation_details pause_collection proration_date"),
	at("DELETE subscriptions/*", on(cancelSubscription), "cancellation_details invoice_now prorate"),
	at("GET subscription_items", listSubscriptionItems, paged+"subscription"),
	at("POST subscription_items", createSubscriptionItem, itemParams+"subscription"),
	at("GET subscription_items/*", get[*subscriptionItem], ""),
	at("POST subscription_items/*", on(updateSubscriptionItem), itemParams+"off_session"),
	at("DELETE subscription_items/*", on(deleteSubscriptionItem), "proration_behavior proration_date payment_behavior clear_usage"),

	at("GET invoices", listBy[*invoice]("customer", "subscription", "status", "collection_method"), dated+"customer subscription status collection_method"),
	at("POST invoices", createInvoice, invoiceParams+"customer currency pending_invoice_items_behavior subscription"),
	at("GET invoices/search", search(invoiceKind, "currency", "customer", "number", "status", "subscription", "total"), searched),
	at("POST invoices/create_preview", previewInvoice, previewParams),
	at("GET invoices/upcoming", previewInvoice, previewParams),
	at("GET invoices/*", get[*invoice], ""),
	at("POST invoices/*", on(updateInvoice), invoiceParams),
	at("DELETE invoices/*", on(deleteInvoice), ""),
	at("GET invoices/*/lines", on(listInvoiceLines), paged),
	at("POST invoices/*/finalize", on(finalizeInvoice), "auto_advance"),
	at("POST invoices/*/send", on(sendInvoice), ""),
	at("POST invoices/*/pay", on(payInvoice), "payment_method paid_out_of_band off_session forgive mandate"),
	at("POST invoices/*/void", on(voidInvoice), ""),
	at("POST invoices/*/mark_uncollectible", on(writeOffInvoice), ""),
	at("GET invoiceitems", listInvoiceItems, dated+"customer invoice pending"),
	at("POST invoiceitems", createInvoiceItem, "customer amount currency description discountable invoice metadata period price price_data pricing "+
		"quantity subscription discounts tax_rates tax_behavior tax_code unit_amount unit_amount_decimal"),
	at("GET invoiceitems/*", get[*invoiceItem], ""),
	at("DELETE invoiceitems/*", on(deleteInvoiceItem), ""),
	at("GET invoice_payments", listInvoicePayments, dated+"invoice payment status"),
	at("GET invoice_payments/*", get[*invoicePayment], ""),

	at("GET payment_intents", listBy[*paymentIntent]("customer"), dated+"customer"),
	at("POST payment_intents", createPaymentIntent, intentParams+confirmParams+"currency customer confirm confirmation_method automatic_payment_methods on_behalf_of"),
	at("GET payment_intents/search", search(paymentIntentKind, "amount", "currency", "customer", "status"), searched),
	at("GET payment_intents/*", get[*paymentIntent], "client_secret"),
	at("POST payment_intents/*", on(updatePaymentIntent), intentParams),
	at("POST payment_intents/*/confirm", on(confirmPaymentIntent), chargingParams+confirmParams+"client_secret"),
	at("POST payment_intents/*/cancel", on(cancelPaymentIntent), "cancellation_reason"),
	at("GET charges", listBy[*charge]("customer", "payment_intent"), dated+"customer payment_intent"),
	at("GET charges/search", search(chargeKind, "amount", "currency", "customer", "status", "disputed", "refunded"), searched),
	at("GET charges/*", get[*charge], ""),
	at("POST charges/*", on(updateCharge), "metadata description receipt_email fraud_details shipping transfer_group"),
	at("GET charges/*/refunds", on(listChargeRefunds), paged),
	at("GET refunds", listBy[*refund]("charge", "payment_intent"), dated+"charge payment_intent"),
	at("POST refunds", createRefund, refundParams+"charge payment_intent"),
	at("GET refunds/*", get[*refund], ""),
	at("POST refunds/*", setMetadata[*refund]("refund.updated"), "metadata"),
	at("GET disputes", listBy[*dispute]("charge", "payment_intent"), dated+"charge payment_intent"),
	at("GET disputes/*", get[*dispute], ""),
	at("POST disputes/*", setMetadata[*dispute]("charge.dispute.updated"), "metadata evidence submit"),
	at("POST disputes/*/close", on(concedeDispute), ""),
	at("GET payment_methods", listPaymentMethods, paged+"customer type"),
	at("GET payment_methods/*", get[*paymentMethod], ""),
	at("POST payment_methods/*", setMetadata[*paymentMethod]("payment_method.updated"), "metadata allow_redisplay billing_details card us_bank_account"),
	at("POST payment_methods/*/attach", attachPaymentMethod, "customer"),
	at("POST payment_methods/*/detach", on(detachPaymentMethod), ""),
	at("GET setup_intents", listBy[*setupIntent]("customer", "payment_method"), dated+"customer payment_method"),
	at("POST setup_intents", createSetupIntent, setupParams+methodParams+
		"customer confirm metadata description usage automatic_payment_methods attach_to_self flow_directions on_behalf_of single_use"),
	at("GET setup_intents/*", get[*setupIntent], "client_secret"),
	at("POST setup_intents/*/confirm", on(confirmSetupIntent), setupParams+"client_secret allowed_payment_method_types"),

	at("GET billing/meters", nothing, paged+"status"),
	at("GET credit_notes", nothing, dated+"customer invoice"),
	at("GET payment_links", nothing, paged+"active"),
	at("GET promotion_codes", nothing, dated+"active code coupon customer"),
	at("GET radar/early_fraud_warnings", nothing, dated+"charge payment_intent"),
	at("GET subscription_schedules", nothing, dated+"customer canceled_at completed_at released_at scheduled"),
	at("GET tax_ids", listTaxIDs, paged+"owner"),
	at("GET tax_rates", nothing, dated+"active inclusive"),
}

func at(pattern string, handle handler, params string) *route {
	method, path, _ := strings.Cut(pattern, " ")
	return &route{method, strings.Split("/v1/"+path, "/"), strings.Fields(params), handle}
}

func findRoute(method, path string) (*route, []string) {
	segments := strings.Split(path, "/")
	for _, route := range routes {
		if route.method == method && len(route.path) == len(segments) {
			if ids, ok := route.match(segments); ok {
				return route, ids
			}
		}
	}
	return nil, nil
}

func (r *route) match(segments []string) (ids []string, ok bool) {
	for i, want := range r.path {
		if want == "*" && segments[i] != "" {
			ids = append(ids, segments[i])
		} else if want != segments[i] {
			return nil, false
		}
	}
	return ids, true
}
