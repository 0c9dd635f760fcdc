package stripesim

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Sign returns a Stripe-Signature header: one v1 per secret, in order, then the v0 that test
// events carry and that no secret verifies.
func Sign(body []byte, at time.Time, secrets ...string) string {
	header := fmt.Appendf(nil, "t=%d", at.Unix())
	add := func(scheme, secret string) {
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
		header = fmt.Appendf(header, ",%s=%x", scheme, mac.Sum(nil))
	}
	for _, secret := range secrets {
		add("v1", secret)
	}
	add("v0", "not a secret")
	return string(header)
}

// Send posts one webhook with Stripe's headers and returns the status and the start of the
// reply. It follows no redirect. An empty signature sends no header; a nil client is the default.
func (s *Sim) Send(ctx context.Context, client *http.Client, url string, body []byte, signature string) (status int, reply string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("User-Agent", "Stripe/1.0 (+https://stripe.com/docs/webhooks)")
	req.Header.Set("Accept", "*/*; q=0.5, application/xml")
	req.Header.Set("Cache-Control", "no-cache")
	if signature != "" {
		req.Header.Set("Stripe-Signature", signature)
	}
	direct := *cmp.Or(client, http.DefaultClient)
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := direct.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	// The status is the verdict, even if the body is cut short.
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 512))
	return resp.StatusCode, string(start), nil
}
