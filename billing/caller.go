package billing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/stripe/stripe-go/v85"
)

// A caller makes single HTTP calls, to Stripe or to an outbox's receiver.
type caller struct {
	http  *http.Client
	limit int64 // of an answer's body
}

// newCaller follows no redirect, which would turn a POST into a GET.
func newCaller(transport http.RoundTripper, limit int64) caller {
	return caller{limit: limit, http: &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

type request struct {
	method, address string
	header          http.Header
	key             string // the Idempotency-Key of a POST
	body            []byte
}

// call returns the body of a 2xx, and an [*apiError] for any other status.
func (c caller) call(ctx context.Context, r request) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, r.address, bytes.NewReader(r.body))
	if err != nil {
		return nil, withoutURL(err)
	}
	maps.Copy(req.Header, r.header)
	if r.key != "" {
		req.Header.Set("Idempotency-Key", r.key)
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, c.limit))
	switch {
	case reply.StatusCode/100 != 2:
		return nil, refusalOf(reply, body)
	case r.method == http.MethodPost:
		return nil, nil // The status is all that a message needs.
	}
	return body, err
}

// apiError is a refusal, without the objects that Stripe's may hold.
type apiError struct {
	status      int
	stripes     bool // the body had the shape of Stripe's errors
	code        stripe.ErrorCode
	message     string
	shouldRetry string // Stripe-Should-Retry: true, false or empty
	retryAfter  time.Duration
}

func refusalOf(reply *http.Response, body []byte) *apiError {
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	e := &apiError{
		status: reply.StatusCode, shouldRetry: reply.Header.Get("Stripe-Should-Retry"),
		retryAfter: time.Duration(min(max(seconds, 0), 3600)) * time.Second,
	}
	var answer struct {
		Error *struct{ Code, Message string }
	}
	if json.Unmarshal(body, &answer) == nil && answer.Error != nil {
		e.stripes, e.code, e.message = true, stripe.ErrorCode(answer.Error.Code), answer.Error.Message
	}
	return e
}

func (e *apiError) Error() string {
	if e.status == http.StatusUnauthorized {
		return "Stripe refused the API key (401)"
	}
	return fmt.Sprintf("Stripe answered %d: %s", e.status, cmp.Or(e.message, http.StatusText(e.status)))
}

func (e *apiError) unauthorized() bool {
	return e.status == http.StatusUnauthorized || e.status == http.StatusForbidden
}

// limited goes by the code too, which stripe-node also knows on a 400.
func (e *apiError) limited() bool {
	return e.status == http.StatusTooManyRequests || e.code == stripe.ErrorCodeRateLimit
}

func (e *apiError) transient() bool {
	return e.limited() || e.shouldRetry == "true" ||
		e.status >= 500 || e.status == http.StatusConflict || e.status == http.StatusRequestTimeout
}

func missing(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.code == stripe.ErrorCodeResourceMissing
}

// withoutURL drops the address from a transport's error; it may hold a token.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
