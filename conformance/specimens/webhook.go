package specimens

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	sessionCompleted    = "checkout.session.completed"
	sessionPaidLater    = "checkout.session.async_payment_succeeded"
	invoicePaid         = "invoice.paid"
	subscriptionCreated = "customer.subscription.created"
	subscriptionUpdated = "customer.subscription.updated"
	subscriptionDeleted = "customer.subscription.deleted"
	summaryUpdated      = "entitlements.active_entitlement_summary.updated"
	chargeRefunded      = "charge.refunded"
	disputeOpened       = "charge.dispute.created"
	disputeClosed       = "charge.dispute.closed"
)

func (a *app) soundWebhook() {
	a.body = func(r *http.Request) ([]byte, error) { return io.ReadAll(http.MaxBytesReader(nil, r.Body, 4<<20)) }
	a.verify = func(s signature, body []byte) bool { return s.fresh() && a.signed(s.time, body, s.v1) }
	a.ours = func(e event) bool { return e.Account == "" && e.Livemode == strings.Contains(a.stripe.key, "_live_") }
	a.route = a.subjects
	a.handle = func(ctx context.Context, e event) error {
		jobs, err := a.route(ctx, e)
		if err != nil {
			return err
		}
		return a.submit(ctx, jobs...)
	}
}

func (a *app) webhook(_ http.ResponseWriter, r *http.Request) error {
	body, err := a.body(r)
	if err != nil {
		return refusal(http.StatusRequestEntityTooLarge)
	}
	if !a.verify(parseSignature(r.Header.Get("Stripe-Signature")), body) {
		return refusal(http.StatusBadRequest)
	}
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		return refusal(http.StatusBadRequest)
	}
	if !a.ours(e) {
		return nil
	}
	return a.handle(context.WithoutCancel(r.Context()), e)
}

// subjects says what an event is about. It takes only ids from the payload.
func (a *app) subjects(ctx context.Context, e event) ([]job, error) {
	o, err := payload[ids](e)
	switch e.Type {
	case sessionCompleted, sessionPaidLater:
		return []job{{sessionJob, o.ID, e}}, err
	case invoicePaid:
		return []job{{invoiceJob, o.ID, e}}, err
	case subscriptionCreated, subscriptionUpdated, subscriptionDeleted:
		return []job{{subscriptionsJob, o.Customer, e}}, err
	case summaryUpdated:
		return []job{{entitlementsJob, o.Customer, e}}, err
	case chargeRefunded, "refund.failed", disputeOpened, disputeClosed:
		if err != nil || o.PaymentIntent == "" {
			return nil, err
		}
		sessions, err := list[object](ctx, a.stripe, "/v1/checkout/sessions", "payment_intent", o.PaymentIntent)
		if err != nil || len(sessions) == 0 {
			return nil, err
		}
		return []job{{sessionJob, sessions[0].ID, e}}, nil
	}
	return nil, nil
}

type signature struct {
	time   string
	v1, v0 []string
}

func parseSignature(header string) signature {
	var s signature
	for part := range strings.SplitSeq(header, ",") {
		switch name, value, _ := strings.Cut(part, "="); name {
		case "t":
			s.time = value
		case "v1":
			s.v1 = append(s.v1, value)
		case "v0":
			s.v0 = append(s.v0, value)
		}
	}
	return s
}

func (s signature) fresh() bool {
	t, err := strconv.ParseInt(s.time, 10, 64)
	return err == nil && time.Since(time.Unix(t, 0)) <= 5*time.Minute
}

// signed reports whether any of the candidates is our signature of the body.
func (a *app) signed(timestamp string, body []byte, candidates []string) bool {
	mac := hmac.New(sha256.New, []byte(a.secret))
	mac.Write([]byte(timestamp + "."))
	mac.Write(body)
	want := hex.AppendEncode(nil, mac.Sum(nil))
	return slices.ContainsFunc(candidates, func(c string) bool { return hmac.Equal([]byte(c), want) })
}
