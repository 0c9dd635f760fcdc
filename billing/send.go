package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/tillproof/tillproof"
)

const stripeTopic = "stripe"

type stripePost struct {
	Path string `json:"path"`
	Form string `json:"form"`
}

var stripePath = regexp.MustCompile(`^/v1(/[\w-][\w.-]*)+$`)

// PostStripe has a POST sent to Stripe's v1 API once tx commits. The key names
// the operation, such as "welcome-credit:"+p.ID. It is the Idempotency-Key, and
// a second call with it does nothing. Sending needs [Billing.Run].
func (b *Billing[Tx]) PostStripe(ctx context.Context, tx Tx, key, path string, form url.Values) error {
	if !stripePath.MatchString(path) {
		return tillproof.Permanent(fmt.Errorf("billing: PostStripe needs a path such as /v1/customers/cus_1, not %q", path))
	}
	body, err := json.Marshal(stripePost{path, form.Encode()})
	if err != nil {
		return err
	}
	return b.Enqueue(ctx, tx, tillproof.Message{Topic: stripeTopic, Key: key, Body: body})
}

func (c *client) send(ctx context.Context, m tillproof.Message) error {
	var p stripePost
	if err := json.Unmarshal(m.Body, &p); err != nil || !stripePath.MatchString(p.Path) {
		return tillproof.Permanent(errors.New("billing: only PostStripe makes messages of the topic stripe"))
	}
	if err := c.pace.admit(ctx, p.Path, tillproof.Bulk); err != nil {
		return tillproof.Later(err, 0)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*c.timeout)
	defer cancel()
	return post(ctx, c.call, request{address: c.base + p.Path, key: m.Key, body: []byte(p.Form)})
}

// PostHTTP returns a sender that POSTs each message's body to address, as JSON
// unless header says otherwise, with the message's key as its Idempotency-Key.
// A message takes effect once only if the receiver honours that header; if it
// remembers keys for less than 24 h, set the sender's Window.
func PostHTTP(address string, header http.Header) tillproof.Sender {
	receiver := newCaller(http.DefaultTransport, 1<<20)
	all := http.Header{"Content-Type": {"application/json"}}
	for name, values := range header.Clone() {
		all[http.CanonicalHeaderKey(name)] = values
	}
	return tillproof.Sender{Send: func(ctx context.Context, m tillproof.Message) error {
		if err := checkURL(address); err != nil {
			return tillproof.Permanent(fmt.Errorf("billing: PostHTTP's address %w", err))
		}
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		return post(ctx, receiver.call, request{address: address, header: all, key: m.Key, body: m.Body})
	}}
}

// post sends a message, and turns the answer into the outbox's outcome.
func post(ctx context.Context, call func(context.Context, request) ([]byte, error), req request) error {
	to, err := url.Parse(req.address)
	if err != nil {
		return tillproof.Permanent(withoutURL(err))
	}
	// HTTP would refuse the one and trim the other, perhaps into another message's key.
	if strings.ContainsFunc(req.key, unicode.IsControl) || req.key != strings.TrimSpace(req.key) {
		return tillproof.Permanent(errors.New("billing: the message's key cannot be a header: it has a control character, or a space at one end"))
	}
	req.method = http.MethodPost
	if _, err = call(ctx, req); err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*apiError](err)
	if !ok {
		return tillproof.Later(fmt.Errorf("billing: POST to %s: %w", to.Host, err), 0)
	}
	// The receiver's message is left out, since it may quote the request.
	err = fmt.Errorf("billing: POST to %s: status %d", to.Host, refusal.status)
	if refusal.code != "" {
		err = fmt.Errorf("%w (%.60s)", err, refusal.code)
	}
	switch {
	case refusal.unauthorized():
		return err // A deploy with the right credentials cures it.
	// Stripe replays a saved 500 for as long as it keeps the key, and says so.
	case refusal.limited() || refusal.transient() && refusal.shouldRetry != "false":
		return tillproof.Later(err, refusal.retryAfter)
	}
	return tillproof.Permanent(err)
}
