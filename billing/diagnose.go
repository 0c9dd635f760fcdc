package billing

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/triage"
)

// Diagnose checks that the key works and is for the mode and account of a stored
// event, and that a webhook endpoint is enabled with the event types that the app
// needs. If endpoint is not empty, it must be the one with that URL.
func (o *Operator[Tx]) Diagnose(ctx context.Context, stored triage.EventDetail, endpoint string) []triage.Finding {
	r := o.stripe.reader(tillproof.Urgent)
	key := r.diagnoseKey(ctx, stored)
	if key.Level == triage.Fail {
		return []triage.Finding{key}
	}
	app, err := o.app(ctx)
	var endpoints []stripe.WebhookEndpoint
	if err == nil {
		endpoints, err = list[stripe.WebhookEndpoint](ctx, r, "/v1/webhook_endpoints", nil)
	}
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.status == http.StatusForbidden {
		return []triage.Finding{key, triage.Findingf("endpoint", triage.Warn, "Not checked: this restricted key may not read webhook endpoints.")}
	} else if err != nil {
		return []triage.Finding{key, triage.Findingf("endpoint", triage.Fail, "%v", err)}
	}
	return append([]triage.Finding{key}, diagnoseEndpoints(endpoints, endpoint, app.eventTypes())...)
}

func (r *reader) diagnoseKey(ctx context.Context, stored triage.EventDetail) triage.Finding {
	mode, _ := tillproof.ModeOf(r.key) // The constructor has checked it.
	var event struct {
		Livemode        bool
		Object, Account string
	}
	if json.Unmarshal(stored.Payload, &event) == nil && event.Livemode != (mode == tillproof.LiveMode) {
		return triage.Findingf("key", triage.Fail, "The key is for %s mode, but the stored event %s is not.", mode, stored.ID)
	}
	// Thin events, connected accounts' and old ones cannot be read from /v1/events.
	comparable := event.Object == "event" && event.Account == "" && time.Since(stored.Created) < eventWindow-24*time.Hour
	path, query := "/v1/events", url.Values{"limit": {"1"}}
	if comparable {
		path, query = "/v1/events/"+url.PathEscape(stored.ID), nil
	}
	switch err := r.get(ctx, path, query, new(struct{})); {
	case missing(err):
		return triage.Findingf("key", triage.Fail, "The key is another Stripe account's: it does not know the stored event %s.", stored.ID)
	case err != nil:
		if refusal, ok := errors.AsType[*apiError](err); ok {
			err = refusal
		}
		return triage.Findingf("key", triage.Fail, "%v", err)
	case comparable:
		return triage.Findingf("key", triage.OK, "Stripe accepts this %s mode key, and it is for the account whose events are stored.", mode)
	}
	return triage.Findingf("key", triage.OK, "Stripe accepts this %s mode key.", mode)
}

// eventTypes leaves out those that the app has no use for.
func (a appNote) eventTypes() []string {
	return slices.DeleteFunc(EventTypes(), func(eventType string) bool {
		switch family, _, _ := strings.Cut(eventType, "."); family {
		case "checkout":
			return false
		case "customer":
			return !a.Customers
		case "entitlements":
			return !a.Customers || !a.Entitlements
		}
		return !a.Payments
	})
}

// diagnoseEndpoints judges the endpoints that come closest to what is needed,
// since the others may be other products'.
func diagnoseEndpoints(endpoints []stripe.WebhookEndpoint, address string, needed []string) []triage.Finding {
	lacks := func(e stripe.WebhookEndpoint) []string {
		return slices.DeleteFunc(slices.Clone(needed), func(eventType string) bool {
			return slices.Contains(e.EnabledEvents, "*") || slices.Contains(e.EnabledEvents, eventType)
		})
	}
	if address != "" {
		endpoints = slices.DeleteFunc(endpoints, func(e stripe.WebhookEndpoint) bool { return publicURL(e.URL) != publicURL(address) })
		if len(endpoints) == 0 {
			return []triage.Finding{triage.Findingf("endpoint", triage.Fail, "Stripe has no webhook endpoint at %s.", publicURL(address))}
		}
	}
	if len(endpoints) == 0 {
		return []triage.Finding{triage.Findingf("endpoint", triage.Fail, "Stripe has no webhook endpoint in this mode.")}
	}
	fewest := len(needed)
	for _, e := range endpoints {
		fewest = min(fewest, len(lacks(e)))
	}
	endpoints = slices.DeleteFunc(endpoints, func(e stripe.WebhookEndpoint) bool { return len(lacks(e)) > fewest })
	disabled := triage.Fail
	if slices.ContainsFunc(endpoints, func(e stripe.WebhookEndpoint) bool { return e.Status == "enabled" }) {
		disabled = triage.Warn // It may be the one that the enabled one replaced.
	}
	var findings []triage.Finding
	for _, e := range endpoints {
		f := triage.Findingf("endpoint", triage.OK, "%s is enabled, with every event type that is needed.", publicURL(e.URL))
		if e.Status != "enabled" {
			f = triage.Findingf("endpoint", disabled, "%s is disabled. If it is the app's, enable it and run `tillproof catchup`.", publicURL(e.URL))
		} else if fewest > 0 {
			f = triage.Findingf("endpoint", triage.Fail, "%s is not sent %s.", publicURL(e.URL), strings.Join(lacks(e), ", "))
		}
		findings = append(findings, f)
	}
	return findings
}

// publicURL drops the parts of an endpoint's address that may hold a secret.
func publicURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an unreadable URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: u.Path}).String()
}
