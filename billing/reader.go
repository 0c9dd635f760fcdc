package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tillproof/tillproof"
)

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

// get decodes Stripe's answer into v.
func (r *reader) get(ctx context.Context, path string, query url.Values, v any) error {
	body, err := r.fetch(ctx, path, query)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, v); err != nil {
		return fmt.Errorf("billing: GET %s: %w", path, err)
	}
	return nil
}

// fetch returns a Stripe object's JSON. An outage or a refused key is a
// [tillproof.Later] error; any other refusal, a 404 included, uses an attempt.
func (r *reader) fetch(ctx context.Context, path string, query url.Values) ([]byte, error) {
	for try := 1; ; try++ {
		if r.budget > 0 && r.reads >= r.budget {
			return nil, errBudget
		}
		body, err := r.fetchOnce(ctx, path, query)
		if err == nil {
			return body, nil
		}
		refusal, _ := errors.AsType[*apiError](err)
		err = fmt.Errorf("billing: GET %s: %w", path, err)
		switch {
		case refusal != nil && refusal.unauthorized():
			return nil, tillproof.Later(err, 0)
		// An error that is not Stripe's own says nothing of the object.
		case refusal == nil || refusal.transient() || !refusal.stripes:
			delay := r.backoff / 4 << (try - 1)
			if try == r.tries || sleep(ctx, delay-rand.N(delay/4+1)) != nil {
				return nil, tillproof.Later(err, 0)
			}
		default:
			return nil, err
		}
	}
}

func (r *reader) fetchOnce(ctx context.Context, path string, query url.Values) ([]byte, error) {
	if err := r.pace.admit(ctx, path, r.priority); err != nil {
		return nil, fmt.Errorf("waiting under Config.RateLimit: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	r.reads++
	body, err := r.call(ctx, request{method: http.MethodGet, address: r.base + path + "?" + query.Encode()})
	// A proxy's "200 {}" must not pass for an object that has nothing.
	if err == nil && (!json.Valid(body) || gjson.GetBytes(body, "object").Str == "") {
		err = errors.New("the answer is not a Stripe object")
	}
	return body, err
}
