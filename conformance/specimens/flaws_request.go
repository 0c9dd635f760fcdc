package specimens

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
)

// Flaws in which requests and events are let in.
var requestFlaws = []Specimen{
	{
		Name: "ignores-cancellation", Check: "baseline", Also: cancelling,
		About: "Has no handler for a subscription's end.",
		flaw:  ignoreEvents(subscriptionDeleted),
	},
	{
		Name: "not-subscribed-to-cancellation", Check: "baseline", Also: cancelling,
		About: "Handles a subscription's end, but the endpoint is not subscribed to it.",
		shop: shop{events: []string{sessionCompleted, sessionPaidLater, invoicePaid, subscriptionCreated,
			subscriptionUpdated, summaryUpdated, chargeRefunded, disputeOpened, disputeClosed}},
	},

	{
		Name: "any-signature", Check: "signature",
		About: "Looks at the signature's age but never computes it.",
		flaw: func(a *app) {
			a.verify = func(s signature, _ []byte) bool { return s.fresh() && s.v1 != nil }
		},
	},
	{
		Name: "any-age", Check: "signature",
		About: "Takes a signature of any age, so a captured request can be replayed.",
		flaw: func(a *app) {
			a.verify = func(s signature, body []byte) bool { return a.signed(s.time, body, s.v1) }
		},
	},
	{
		Name: "optional-signature", Check: "signature",
		About: "Verifies the signature only when there is one.",
		flaw: func(a *app) {
			sound := a.verify
			a.verify = func(s signature, body []byte) bool { return s.time == "" || sound(s, body) }
		},
	},
	{
		Name: "accepts-v0", Check: "signature",
		About: "Takes a signature under any scheme.",
		flaw: func(a *app) {
			a.verify = func(s signature, body []byte) bool {
				return s.fresh() && a.signed(s.time, body, slices.Concat(s.v1, s.v0))
			}
		},
	},

	{
		Name: "small-body-cap", Check: "envelope",
		About: "Refuses a body over 64 KiB.",
		flaw: func(a *app) {
			a.body = func(r *http.Request) ([]byte, error) { return io.ReadAll(http.MaxBytesReader(nil, r.Body, 64<<10)) }
		},
	},
	{
		Name: "first-signature-only", Check: "envelope",
		About: "Keeps the first v1 signature, of two during a secret roll.",
		flaw: func(a *app) {
			a.verify = func(s signature, body []byte) bool {
				return s.fresh() && s.v1 != nil && a.signed(s.time, body, s.v1[:1])
			}
		},
	},
	{
		Name: "last-signature-only", Check: "envelope",
		About: "Keeps the last v1 signature, as a map of the header's parts does.",
		flaw: func(a *app) {
			a.verify = func(s signature, body []byte) bool {
				return s.fresh() && s.v1 != nil && a.signed(s.time, body, s.v1[len(s.v1)-1:])
			}
		},
	},
	{
		Name: "body-as-latin1", Check: "envelope",
		About: "Decodes the body as Latin-1 before it verifies it.",
		flaw: func(a *app) {
			sound := a.body
			a.body = func(r *http.Request) ([]byte, error) {
				raw, err := sound(r)
				text := make([]rune, len(raw))
				for i, b := range raw {
					text[i] = rune(b)
				}
				return []byte(string(text)), err
			}
		},
	},

	{
		Name: "refuses-strangers", Check: "foreign-events", Also: []string{"unlinked-customer"},
		About: "Answers 400 for a customer whom it does not know.",
		flaw: func(a *app) {
			sound := a.ownerOf
			a.ownerOf = func(ctx context.Context, q querier, customer string) (string, bool, error) {
				account, known, err := sound(ctx, q, customer)
				if err == nil && !known {
					err = refusal(http.StatusBadRequest)
				}
				return account, known, err
			}
		},
	},
	{
		Name: "refuses-other-types", Check: "foreign-events",
		About: "Answers 400 for an event type that is not about billing.",
		flaw: func(a *app) {
			billing := regexp.MustCompile(`^(checkout|invoice|invoice_payment|invoiceitem|customer|entitlements|charge|refund|payment_intent|payment_method|setup_intent)\.`)
			onEvent(a, func(_ context.Context, e event, handle func() error) error {
				if !billing.MatchString(e.Type) {
					return refusal(http.StatusBadRequest)
				}
				return handle()
			})
		},
	},
	{
		Name: "any-sale-is-ours", Check: "foreign-events",
		About: "Takes every sale on the Stripe account for its own, and finds the buyer by e-mail if need be.",
		flaw: func(a *app) {
			a.sells = func(price string) (product, bool) {
				if p, ok := a.product(price); ok {
					return p, true
				}
				return creditPack, true
			}
			a.owner = func(ctx context.Context, q querier, s session) (string, bool, error) {
				if account, adopted, err := a.sessionOwner(ctx, q, s); err != nil || account != "" {
					return account, adopted, err
				}
				account, _, err := one[string](ctx, q, `
					with known as (select id from accounts where email = $1),
					made as (insert into accounts (id, email) select $2, $1 where not exists (table known) returning id)
					table known union table made`, s.Details.Email, "member-"+s.ID)
				return account, s.Customer != "", err
			}
		},
	},
	{
		Name: "any-connected-account", Check: "foreign-events",
		About: "Takes a connected account's events for its own.",
		flaw:  func(a *app) { a.ours = func(e event) bool { return !e.Livemode } },
	},
	{
		Name: "any-mode", Check: "foreign-events",
		About: "Takes the other mode's events for its own.",
		flaw:  func(a *app) { a.ours = func(e event) bool { return e.Account == "" } },
	},

	{
		Name: "refuses-other-versions", Check: "api-versions",
		About: "Rejects a validly signed event of another API version, as stripe-go does by default.",
		flaw: func(a *app) {
			onEvent(a, func(_ context.Context, e event, handle func() error) error {
				if e.APIVersion != newVersion {
					return errors.New("the event has API version " + e.APIVersion)
				}
				return handle()
			})
		},
	},
	{
		Name: "reads-moved-field", Check: "api-versions", shop: shop{oldEvents: true},
		About: "Skips invoices with no subscription field, which newer versions keep under parent.",
		flaw: func(a *app) {
			onEvent(a, func(_ context.Context, e event, handle func() error) error {
				if in, _ := payload[invoice](e); e.Type == invoicePaid && in.OldSubscription == "" {
					return nil
				}
				return handle()
			})
		},
	},
}

// cancelling lists the checks that inject no fault and whose stories end a subscription.
var cancelling = []string{"stale-event", "multiple-subscriptions", "failed-renewal", "unlinked-customer"}
