package tillproof

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85/webhook"
)

// A reply is the answer to a delivery. It never holds a handler's error, since
// Stripe shows it in the Dashboard.
type reply struct {
	status int
	result string // labels the metric
	text   string
}

func refusal(status int, text string) reply { return reply{status, "refused", text} }

var (
	replySettled   = reply{http.StatusOK, "settled", "settled"}
	replyStored    = reply{http.StatusOK, "stored", "stored"}
	replyUnhandled = reply{http.StatusOK, "unhandled", "this event is not handled"}
	replyForeign   = reply{http.StatusOK, "foreign", "this event is of another mode or account"}
	replyUnsettled = reply{http.StatusServiceUnavailable, "unsettled", "stored but not settled; send it again"}
	replyFailed    = reply{http.StatusServiceUnavailable, "failed", "the event could not be stored; send it again"}
	replyShed      = reply{http.StatusServiceUnavailable, "shed", "too busy; send it again"}
	replyNoSecret  = reply{http.StatusInternalServerError, "failed", "no signing secret is configured"}
)

// ServeHTTP is the webhook endpoint. It answers 2xx only after a durable commit,
// of the effect or with [Config.Inbox] of the event, or for an event that is not
// handled. It needs the body exactly as Stripe sent it.
func (r *Runtime[Tx]) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	ctx, end := r.tel.startDelivery(req.Context())
	e, answer := r.receive(ctx, w, req)
	end(e, answer)
	if answer.status != http.StatusOK {
		http.Error(w, answer.text, answer.status)
	} else if answer.result == replyUnhandled.result || answer.result == replyForeign.result {
		_, _ = w.Write([]byte(answer.text))
	}
}

func (r *Runtime[Tx]) receive(ctx context.Context, w http.ResponseWriter, req *http.Request) (Event, reply) {
	// Writers that cannot set a deadline leave it to the server's ReadTimeout.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(max(r.cfg.Wait, time.Second)))

	signature := req.Header.Get("Stripe-Signature")
	switch {
	case req.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return Event{}, refusal(http.StatusMethodNotAllowed, "only POST is allowed")
	case len(r.cfg.Secrets) == 0:
		r.cfg.Logger.ErrorContext(ctx, "tillproof: refusing a webhook because Config.Secrets is empty")
		return Event{}, replyNoSecret
	case signature == "":
		return Event{}, refusal(http.StatusBadRequest, "the Stripe-Signature header is missing")
	}

	body, err := r.load.readBody(req, r.cfg.MaxRequestBytes)
	defer r.load.bytes.Add(-int64(cap(body)))
	if err != nil {
		w.Header().Set("Connection", "close") // The rest of the body is not worth reading.
		return Event{}, bodyRefusal(err)
	}
	_ = control.SetReadDeadline(time.Time{})

	if problem := r.verify(body, signature); problem != "" {
		return Event{}, refusal(http.StatusBadRequest, problem)
	}
	e, err := parseEvent(body)
	if err != nil {
		return Event{}, refusal(http.StatusBadRequest, strings.TrimPrefix(err.Error(), "tillproof: "))
	}
	return e, r.deliver(ctx, e)
}

// verify says what is wrong with a signature, if anything.
func (r *Runtime[Tx]) verify(body []byte, signature string) string {
	for _, secret := range r.cfg.Secrets {
		switch err := webhook.ValidatePayload(body, signature, secret); {
		case err == nil:
			return ""
		case errors.Is(err, webhook.ErrInvalidHeader):
			return "the Stripe-Signature header is malformed"
		case errors.Is(err, webhook.ErrTooOld):
			return "the signature's timestamp is missing or over five minutes old"
		}
	}
	return "no v1 signature matches: the secret is wrong or the body was changed"
}

// deliver stores a verified event and, in inline mode, works it.
func (r *Runtime[Tx]) deliver(ctx context.Context, e Event) reply {
	if !r.ours(e) {
		return replyForeign
	}
	s, err := r.plan(e)
	if err != nil {
		r.cfg.Logger.ErrorContext(ctx, "tillproof: cannot route an event", "event", e.ID, "error", err)
		return replyFailed
	}
	if s == nil {
		return replyUnhandled
	}
	leave, ok := r.load.admit(s.urgent(), r.cfg.MaxRequests)
	if !ok {
		return replyShed
	}
	defer leave()

	answer := replySettled
	if r.cfg.Inbox {
		answer, err = replyStored, r.post(s)
	} else {
		err = r.settle(ctx, s)
	}
	switch {
	case err == nil:
		return answer
	case errors.Is(err, ErrUnsettled):
		return replyUnsettled
	}
	r.cfg.Logger.ErrorContext(ctx, "tillproof: cannot store an event", "event", e.ID, "error", err)
	return replyFailed
}
