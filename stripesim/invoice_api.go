package stripesim

import (
	"cmp"
	"strings"
)

func (r *request) sendsInvoices(current bool) bool {
	return r.oneOf("collection_method", collection(current), collection(!current)) == collection(true)
}

func createInvoice(r *request) any {
	sub := named[*subscription](r, r.params, "subscription")
	buyer := r.buyer()
	if sub != nil {
		buyer = &sub.base
	} else {
		r.require("customer")
	}
	metadata, description, sent := r.metadata(nil), r.str("description"), r.sendsInvoices(false)
	currency := strings.ToLower(r.str("currency"))
	include := r.oneOf("pending_invoice_items_behavior", "exclude", "include") == "include"
	if !r.ok() {
		return nil
	}
	in := r.draft(buyer, "manual", cmp.Or(currency, r.customerOf(buyer).currency, "usd"))
	in.metadata, in.description, in.sent, in.sub = metadata, description, sent, sub
	if sub != nil {
		in.subMetadata = sub.metadata
	}
	if include || sub != nil {
		r.addPending(in)
	}
	r.create(in, "invoice.created")
	return in
}

func updateInvoice(r *request, in *invoice) any {
	metadata, description := r.metadata(in.metadata), r.text("description", in.description)
	if r.ok() {
		r.update(in, "invoice.updated", func() { in.metadata, in.description = metadata, description })
	}
	return in
}

func listInvoiceLines(r *request, in *invoice) any { return listOf(r, in.lines) }

// invoiceIs reports whether the request may go on with an invoice that must have one of these statuses.
func (r *request) invoiceIs(in *invoice, statuses ...string) bool {
	for _, status := range statuses {
		if in.status == status {
			return r.ok()
		}
	}
	r.fail(invalid("", "The invoice %s is %s, not %s.", in.id, in.status, strings.Join(statuses, " or ")))
	return false
}

func finalizeInvoice(r *request, in *invoice) any {
	if r.invoiceIs(in, "draft") {
		r.finalize(in, nil)
	}
	return in
}

func sendInvoice(r *request, in *invoice) any {
	if !r.invoiceIs(in, "draft", "open", "paid") {
		return nil
	}
	if in.status == "draft" {
		r.finalize(in, nil)
	}
	r.emit(in, nil, "invoice.sent")
	return in
}

func payInvoice(r *request, in *invoice) any {
	method, outOfBand := r.method(r.params, "payment_method", &in.base), r.flag("paid_out_of_band", false)
	if !r.invoiceIs(in, "draft", "open") {
		return nil
	}
	if in.status == "draft" {
		r.finalize(in, nil)
	}
	method = cmp.Or(method, r.defaultMethod(&in.base, in.sub))
	switch {
	case in.status == "paid":
	case outOfBand:
		in.outOfBand = true
		r.markPaid(in)
	case method == nil:
		r.fail(noDefaultMethod())
	default:
		r.collect(in, method, r.charging(method))
	}
	return in
}

func voidInvoice(r *request, in *invoice) any {
	if !r.invoiceIs(in, "open") {
		return nil
	}
	if in.sub != nil && in.sub.status == "incomplete" {
		r.end(in.sub)
	} else {
		r.void(in)
	}
	return in
}

func createInvoiceItem(r *request) any {
	r.require("customer")
	buyer, in, metadata := r.buyer(), named[*invoice](r, r.params, "invoice"), r.metadata(nil)
	period := r.hash("period")
	b := billable{
		quantity: r.integer("quantity", 1, 0, maxQuantity), currency: strings.ToLower(r.str("currency")), description: r.str("description"),
		period:       span{period.timestamp("start", r.now()), period.timestamp("end", r.now())},
		subscription: idOf(named[*subscription](r, r.params, "subscription")),
	}
	switch {
	case r.has("pricing"):
		b.price = r.pricing(r.hash("pricing"))
	case r.has("price"), r.has("price_data"):
		b.price = r.pricing(r.params)
	case r.has("amount"):
		b.amount = r.integer("amount", 0, -maxAmount, maxAmount)
	default:
		unit := choose(r.has("unit_amount"), "unit_amount", "unit_amount_decimal")
		r.require(unit)
		b.amount = b.quantity * r.integer(unit, 0, -maxAmount, maxAmount)
	}
	if in != nil && in.customer != buyer.customer {
		r.fail(invalid("invoice", "The invoice belongs to another customer."))
	}
	if !r.ok() || in != nil && !r.invoiceIs(in, "draft") {
		return nil
	}
	if b.price != nil {
		r.keepPrice(b.price)
		b.amount, b.currency, b.description = b.quantity*b.price.amount, b.price.currency, cmp.Or(b.description, b.price.product.name)
	}
	b.currency = cmp.Or(b.currency, r.customerOf(buyer).currency, "usd")
	item := r.newInvoiceItem(buyer, b, metadata)
	if in != nil {
		r.update(in, "invoice.updated", func() { r.addItem(in, item) })
	}
	r.emit(item, nil, "invoiceitem.created")
	return item
}

func listInvoiceItems(r *request) any {
	filtered, unbilled := r.has("pending"), r.flag("pending", false)
	return list(r, r.filters("customer", "invoice"), func(i *invoiceItem) bool { return !filtered || unbilled == (i.invoice == "") })
}

func listInvoicePayments(r *request) any {
	w, payment := r.filters("invoice", "status"), r.hash("payment")
	if r.has("payment") {
		payment.require("type")
	}
	w["payment_intent"] = payment.str("payment_intent")
	byIntent := payment.oneOf("type", "payment_intent", "payment_record") == "payment_intent"
	return list(r, w, func(*invoicePayment) bool { return byIntent })
}
