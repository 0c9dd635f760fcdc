package billing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/stripe/stripe-go/v85"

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

// send does without stripe-go, which loses the status of an error that is not JSON.
func (c *client) send(ctx context.Context, m tillproof.Message) error {
	var p stripePost
	if err := json.Unmarshal(m.Body, &p); err != nil || !stripePath.MatchString(p.Path) {
		return tillproof.Permanent(errors.New("billing: only PostStripe makes messages of the topic stripe"))
	}
	if err := c.admit(ctx, tillproof.Bulk); err != nil {
		return tillproof.Later(err, 0)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*c.timeout)
	defer cancel()
	return post(ctx, c.http, c.base+p.Path, m.Key, []byte(p.Form), http.Header{
		"Authorization":  {"Bearer " + c.key},
		"Content-Type":   {"application/x-www-form-urlencoded"},
		"Stripe-Version": {stripe.APIVersion},
	})
}

// PostHTTP returns a sender that POSTs each message's body to address, as JSON
// unless header says otherwise, with the message's key as its Idempotency-Key.
// A message takes effect once only if the receiver honours that header; if it
// remembers keys for less than 24 h, set the sender's Window.
func PostHTTP(address string, header http.Header) tillproof.Sender {
	client := newHTTPClient(http.DefaultTransport)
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
		return post(ctx, client, address, m.Key, m.Body, all)
	}}
}

func post(ctx context.Context, client *http.Client, address, key string, body []byte, header http.Header) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return tillproof.Permanent(withoutURL(err))
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Idempotency-Key", key)
	reply, err := client.Do(req)
	if err != nil {
		return tillproof.Later(fmt.Errorf("billing: POST to %s: %w", req.URL.Host, withoutURL(err)), 0)
	}
	defer reply.Body.Close()
	// Only the code is kept of an error's body, since a message may quote the request.
	var answer struct{ Error struct{ Code string } }
	text, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	_ = json.Unmarshal(text, &answer)

	status := reply.StatusCode
	err = fmt.Errorf("billing: POST to %s: status %d", req.URL.Host, status)
	if code := answer.Error.Code; code != "" {
		err = fmt.Errorf("%w (%.60s)", err, code)
	}
	switch retry := reply.Header.Get("Stripe-Should-Retry"); {
	case status/100 == 2:
		return nil
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return err // A deploy with the right credentials cures it.
	case retry == "true" || status == http.StatusTooManyRequests || retry != "false" && transient(status):
		seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
		return tillproof.Later(err, time.Duration(min(max(seconds, 0), 3600))*time.Second)
	}
	return tillproof.Permanent(err)
}
