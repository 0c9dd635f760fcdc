package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stripe/stripe-go/v85"
	"golang.org/x/time/rate"

	"github.com/tillproof/tillproof"
)

// client is a process's way to Stripe, and holds the limits that its calls share.
type client struct {
	key, base string
	http      *http.Client
	backend   stripe.RawRequestBackend
	timeout   time.Duration
	backoff   time.Duration

	all, bulk *rate.Limiter
	quietTill atomic.Int64 // Unix nanoseconds; after a 429 only urgent calls go out
}

func newClient[Tx any](c Config[Tx]) *client {
	httpClient := newHTTPClient(c.Transport)
	backend := stripe.GetBackendWithConfig(stripe.APIBackend, &stripe.BackendConfig{
		URL:        &c.APIBase,
		HTTPClient: httpClient,
		// Its retries skip 429 and 5xx, and sleep through a cancelled context.
		MaxNetworkRetries: new(int64(0)),
		EnableTelemetry:   new(false),
		LeveledLogger:     &stripe.LeveledLogger{Level: stripe.LevelNull},
	})
	return &client{
		key: c.APIKey, base: c.APIBase, http: httpClient,
		backend: backend.(stripe.RawRequestBackend),
		timeout: c.CallTimeout, backoff: c.Backoff,
		all:  rate.NewLimiter(rate.Limit(c.RateLimit), max(c.RateLimit/4, 1)),
		bulk: rate.NewLimiter(rate.Limit(c.RateLimit)*3/4, max(c.RateLimit/16, 1)),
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

// newHTTPClient follows no redirect, which would turn a POST into a GET.
func newHTTPClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// admit waits for a call's turn.
func (c *client) admit(ctx context.Context, priority tillproof.Priority) error {
	if priority != tillproof.Urgent {
		if err := sleep(ctx, time.Until(time.Unix(0, c.quietTill.Load()))); err != nil {
			return err
		}
		if err := c.bulk.Wait(ctx); err != nil {
			return err
		}
	}
	return c.all.Wait(ctx)
}

// A reader makes one task's reads, one after another.
type reader struct {
	*client
	priority tillproof.Priority
	timeout  time.Duration
	tries    int
	reads    int
	budget   int          // 0 is no limit
	onPage   func() error // optional; lets a long job show that it is alive
}

// reader suits a subject's few reads. It gives up early, since the queue retries.
func (c *client) reader(priority tillproof.Priority) *reader {
	return &reader{client: c, priority: priority, timeout: c.timeout, tries: 2}
}

// scanner suits account-wide lists, where giving up wastes the pages before.
func (c *client) scanner(budget int) *reader {
	return &reader{client: c, priority: tillproof.Background, timeout: 6 * c.timeout, tries: 8, budget: budget}
}

var errBudget = errors.New("billing: the read budget is spent")

// get decodes Stripe's answer into v. An outage or a refused key is a
// [tillproof.Later] error; any other refusal, a 404 included, uses an attempt.
func (r *reader) get(ctx context.Context, path string, query url.Values, v any) error {
	for try := 1; ; try++ {
		if r.budget > 0 && r.reads >= r.budget {
			return errBudget
		}
		err := r.getOnce(ctx, path+"?"+query.Encode(), v)
		if err == nil {
			return nil
		}
		refusal, _ := errors.AsType[*apiError](err)
		err = fmt.Errorf("billing: GET %s: %w", path, err)
		switch {
		case refusal == nil || refusal.transient():
			delay := r.backoff / 4 << (try - 1)
			if try == r.tries || sleep(ctx, delay-rand.N(delay/4+1)) != nil {
				return tillproof.Later(err, 0)
			}
		case refusal.status == http.StatusUnauthorized || refusal.status == http.StatusForbidden:
			return tillproof.Later(err, 0)
		default:
			return err
		}
	}
}

func (r *reader) getOnce(ctx context.Context, target string, v any) error {
	if err := r.admit(ctx, r.priority); err != nil {
		return fmt.Errorf("waiting under Config.RateLimit: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	r.reads++
	reply, err := r.backend.RawRequest(http.MethodGet, target, r.key, "", &stripe.RawParams{Params: stripe.Params{Context: ctx}})
	if e, ok := errors.AsType[*stripe.Error](err); ok {
		refusal := &apiError{e.HTTPStatusCode, e.Code, strings.ReplaceAll(e.Msg, r.key, "(the key)")}
		if refusal.limited() {
			r.quietTill.Store(time.Now().Add(r.backoff).UnixNano())
		}
		return refusal
	}
	if err != nil {
		return withoutURL(err)
	}
	// A proxy's "200 {}" must not pass for an object that has nothing.
	var head struct{ Object string }
	if json.Unmarshal(reply.RawJSON, &head) != nil || head.Object == "" {
		return fmt.Errorf("the answer (status %d) is not a Stripe object", reply.StatusCode)
	}
	return json.Unmarshal(reply.RawJSON, v)
}

// apiError is Stripe's refusal, without the objects that [stripe.Error] prints.
type apiError struct {
	status  int
	code    stripe.ErrorCode
	message string
}

func (e *apiError) Error() string {
	if e.status == http.StatusUnauthorized {
		return "Stripe refused the API key (401)"
	}
	return fmt.Sprintf("Stripe answered %d: %s", e.status, e.message)
}

func (e *apiError) limited() bool {
	return e.status == http.StatusTooManyRequests || e.code == stripe.ErrorCodeRateLimit
}

func (e *apiError) transient() bool { return e.limited() || transient(e.status) }

func transient(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests ||
		status == http.StatusConflict || status == http.StatusRequestTimeout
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

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
