package billing

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
)

// ErrUnknownSession means that Stripe has no such Checkout Session, or that it
// is [NotOurs].
var ErrUnknownSession = errors.New("billing: unknown Checkout Session")

// Status is what a success page tells the buyer.
type Status string

const (
	// Fulfilled means that the purchase's effect is committed.
	Fulfilled Status = "fulfilled"
	// Pending means that the money, or the work, is on its way. The buyer must
	// not pay again.
	Pending Status = "pending"
	// Unpaid means that the session is still open, has expired, or that its
	// payment failed.
	Unpaid Status = "unpaid"
)

// A Fulfillment is the result of [Billing.Fulfill].
type Fulfillment struct {
	Status Status

	// Account is whose purchase it is. It may be empty before it is fulfilled,
	// and for one that was imported.
	Account string
}

var sessionID = regexp.MustCompile(`^cs_\w{1,250}$`)

// Fulfill applies a Checkout Session now, for a success page. It shares its keys
// with the webhook, so the two may race and the page may be reloaded.
//
// It authenticates nobody: anyone can hold a session's id. Compare the result's
// Account with the signed-in user before showing anything of theirs.
func (b *Billing[Tx]) Fulfill(ctx context.Context, session string) (Fulfillment, error) {
	if !sessionID.MatchString(session) {
		return Fulfillment{}, ErrUnknownSession
	}
	var s stripe.CheckoutSession
	err := b.stripe.reader(tillproof.Urgent).get(ctx, "/v1/checkout/sessions/"+session, url.Values{"expand[]": {"payment_intent", "invoice"}}, &s)
	switch {
	case missing(err):
		return Fulfillment{}, ErrUnknownSession
	case err != nil:
		return Fulfillment{}, err
	case s.Status != stripe.CheckoutSessionStatusComplete || !sessionPaid(&s) && failed(&s):
		return Fulfillment{Status: Unpaid}, nil
	}

	object := sessionIDs(&s)
	signals := b.scope.signals(object, tillproof.Urgent)
	result := Fulfillment{Status: Pending}
	switch err := b.Settle(ctx, signals...); {
	case err == nil && sessionPaid(&s):
		result.Status = Fulfilled
	case err != nil && !errors.Is(err, tillproof.ErrUnsettled):
		return Fulfillment{}, err
	}

	payment, err := load[paymentState](ctx, b.store, kindPayment, object.payment())
	if err != nil {
		return Fulfillment{}, err
	}
	customer, err := load[customerState](ctx, b.store, kindCustomer, object.Customer)
	if err != nil {
		return Fulfillment{}, err
	}
	result.Account = cmp.Or(payment.account, customer.account)
	switch {
	case payment.value.NotOurs || result.Account == "" && customer.value.NotOurs && !payment.exists():
		return Fulfillment{}, ErrUnknownSession
	case b.scope.Payments && object.payment() != "" && !payment.value.granted():
		// A subscription's session can complete a moment before its invoice is paid.
		result.Status = Pending
	case payment.value.Applied && s.Mode == stripe.CheckoutSessionModePayment:
		result.Status = Fulfilled
	}
	return result, nil
}

// failed tells a delayed payment that will never arrive from one that still may.
func failed(s *stripe.CheckoutSession) bool {
	if intent := s.PaymentIntent; intent != nil {
		return intent.Status == stripe.PaymentIntentStatusRequiresPaymentMethod || intent.Status == stripe.PaymentIntentStatusCanceled
	}
	return s.Invoice != nil && (s.Invoice.Status == stripe.InvoiceStatusVoid || s.Invoice.Status == stripe.InvoiceStatusUncollectible)
}
