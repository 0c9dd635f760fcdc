package billing

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"
)

// maxAnswer is far above a page of a hundred expanded objects.
const maxAnswer = 256 << 20

// client is a process's way to Stripe. stripe-go lends it types and a version, but
// makes no call: it drops the status of an error that is not Stripe's own, puts
// that body in its error, retries no 429 or 5xx, and sleeps through a cancelled
// context.
type client struct {
	key, base        string
	caller           caller
	pace             *pace
	timeout, backoff time.Duration
}

func newClient[Tx any](c Config[Tx]) *client {
	return &client{
		key: c.APIKey, base: c.APIBase, caller: newCaller(c.Transport, maxAnswer), pace: newPace(c.RateLimit),
		timeout: c.CallTimeout, backoff: c.Backoff,
	}
}

func newTransport() http.RoundTripper {
	shared, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	own := shared.Clone()
	own.MaxIdleConnsPerHost = own.MaxIdleConns
	return own
}

// call makes a request that [pace.admit] has let through.
func (c *client) call(ctx context.Context, req request) ([]byte, error) {
	req.header = http.Header{
		"Authorization":  {"Bearer " + c.key},
		"Content-Type":   {"application/x-www-form-urlencoded"},
		"Stripe-Version": {stripe.APIVersion},
		"User-Agent":     {"tillproof"},
	}
	body, err := c.caller.call(ctx, req)
	if refusal, ok := errors.AsType[*apiError](err); ok {
		refusal.message = strings.ReplaceAll(refusal.message, c.key, "(the key)")
		// A lock timeout is a 429 about one object, not about our rate.
		if refusal.limited() && refusal.code != stripe.ErrorCodeLockTimeout {
			c.pace.quiet(c.backoff)
		}
	}
	return body, err
}
