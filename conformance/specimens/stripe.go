package specimens

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Replies are asked for in newVersion. Events may come in either.
const (
	newVersion = "2025-03-31.basil"
	oldVersion = "2024-12-18.acacia"
)

type stripe struct {
	base, key string
	client    *http.Client
}

func newStripe(base, key string) *stripe {
	transport := &http.Transport{MaxIdleConnsPerHost: poolSize}
	return &stripe{base, key, &http.Client{Transport: transport, Timeout: time.Minute}}
}

// stripeError is any call that did not succeed. The status is zero when there was no answer.
type stripeError struct {
	status int
	text   string
}

func (e *stripeError) Error() string { return e.text }

func (s *stripe) call(ctx context.Context, method, path string, form url.Values, idempotencyKey string, into any) error {
	req, err := http.NewRequestWithContext(ctx, method, s.base+path, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+s.key)
	req.Header.Set("Stripe-Version", newVersion)
	if form != nil {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	res, err := s.client.Do(req)
	if err != nil {
		return &stripeError{text: err.Error()}
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return &stripeError{text: err.Error()}
	}
	if res.StatusCode != http.StatusOK {
		return &stripeError{res.StatusCode, fmt.Sprintf("%s %s: %s: %s", method, path, res.Status, body)}
	}
	return json.Unmarshal(body, into)
}

func get[T any](ctx context.Context, s *stripe, path string) (T, error) {
	var v T
	err := s.call(ctx, http.MethodGet, path, nil, "", &v)
	return v, err
}

type page[T any] struct {
	Data    []T  `json:"data"`
	HasMore bool `json:"has_more"`
}

// list reads to the last page. The filter is pairs of name and value. With an error it returns the pages
// that it did get, as Stripe's iterators do.
func list[T interface{ cursor() string }](ctx context.Context, s *stripe, path string, filter ...string) ([]T, error) {
	query := url.Values{"limit": {"100"}}
	for i := 0; i < len(filter); i += 2 {
		query.Set(filter[i], filter[i+1])
	}
	var all []T
	for {
		p, err := get[page[T]](ctx, s, path+"?"+query.Encode())
		all = append(all, p.Data...)
		if err != nil || !p.HasMore {
			return all, err
		}
		query.Set("starting_after", all[len(all)-1].cursor())
	}
}
