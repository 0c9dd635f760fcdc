package stripesim

import (
	"cmp"
	"net/http"
	"slices"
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
	method := r.method(r.params, "default_payment_method", buyer)
	currency := strings.ToLower(r.str("currency"))
	include := r.oneOf("pending_invoice_items_behavior", "exclude", "include") == "include"
	if !r.ok() {
		return nil
	}
	in := r.draft(buyer, "manual", cmp.Or(currency, r.customerOf(buyer).currency, "usd"))
	in.metadata, in.description, in.sent, in.sub, in.method = metadata, description, sent, sub, idOf(method)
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
	next := *in
	next.metadata, next.description, next.sent = r.metadata(in.metadata), r.text("description", in.description), r.sendsInvoices(in.sent)
	if r.given("default_payment_method") {
		next.method = idOf(r.method(r.params, "default_payment_method", &in.base))
	}
	if r.ok() {
		r.update(in, "invoice.updated", func() { *in = next })
	}
	return in
}

func deleteInvoice(r *request, in *invoice) any {
	if r.invoiceIs(in, "draft") && in.sub != nil {
		r.fail(invalid("", "The invoice of a subscription cannot be deleted."))
	}
	if !r.ok() {
		return nil
	}
	r.remove(in)
	r.emit(in, nil, "invoice.deleted")
	return tombstone(in)
}

func writeOffInvoice(r *request, in *invoice) any {
	if r.invoiceIs(in, "open") {
		r.writeOff(in)
	}
	return in
}

// previewInvoice shows the next renewal of a subscription that stays as it is.
func previewInvoice(r *request) any {
	details := r.hash("subscription_details")
	details.lacks(details.keys()...)
	sub := named[*subscription](r, r.params, "subscription")
	if sub == nil {
		r.require("customer")
		for _, each := range having[*subscription](r.Sim, r.scope, "customer", r.buyer().customer) {
			if !each.ended() {
				sub = each
			}
		}
	}
	if sub == nil || sub.ended() || sub.endsWithPeriod() {
		r.fail(refusal(http.StatusNotFound, "There is no upcoming invoice.").coded("invoice_upcoming_none"))
	}
	if !r.ok() {
		return nil
	}
	return r.upcoming(sub)
}

func listInvoiceLines(r *request, in *invoice) any { return listOf(r, in.lines) }

// invoiceIs reports whether the request may go on with an invoice that must have one of these statuses.
func (r *request) invoiceIs(in *invoice, statuses ...string) bool {
	if !slices.Contains(statuses, in.status) {
		r.fail(invalid("", "The invoice %s is %s, not %s.", in.id, in.status, strings.Join(statuses, " or ")))
	}
	return r.ok()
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
	if !r.invoiceIs(in, "draft", "open", "uncollectible") {
		return nil
	}
	own, _ := r.objects[in.method].(*paymentMethod)
	method = cmp.Or(method, own, r.defaultMethod(&in.base, in.sub))
	if owed := in.status != "draft" || in.total()+r.customerOf(&in.base).balance > 0; owed && method == nil && !outOfBand {
		r.fail(noDefaultMethod())
		return nil
	}
	if in.status == "draft" {
		r.finalize(in, nil)
	}
	switch {
	case in.status == "paid":
	case outOfBand:
		in.outOfBand = true
		r.markPaid(in)
	default:
		r.collect(in, method, r.charging(method))
	}
	return in
}

func voidInvoice(r *request, in *invoice) any {
	if !r.invoiceIs(in, "open", "uncollectible") {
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
		b.amount = b.quantity * r.unitAmount(-maxAmount)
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

func deleteInvoiceItem(r *request, item *invoiceItem) any {
	if in, ok := r.objects[item.invoice].(*invoice); ok {
		if !r.invoiceIs(in, "draft") {
			return nil
		}
		r.update(in, "invoice.updated", func() {
			in.lines = slices.DeleteFunc(slices.Clone(in.lines), func(l *invoiceLine) bool { return l.item == item.id })
		})
	}
	r.remove(item)
	r.emit(item, nil, "invoiceitem.deleted")
	return tombstone(item)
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
