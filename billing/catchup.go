package billing

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"time"

	"github.com/tillproof/tillproof"
)

const (
	// eventWindow is how far back Stripe lists events.
	eventWindow = 30 * 24 * time.Hour
	// overlap allows for events that are listed late, and for our clock's error.
	overlap = 15 * time.Minute
)

// A CatchUpReport is the result of [Operator.CatchUp].
type CatchUpReport struct {
	Listed int `json:"listed"` // events that Stripe listed
	Queued int `json:"queued"` // those that we had not seen
	Reads  int `json:"reads"`

	// Truncated says that the window began before Stripe's 30 days, so that only
	// [Operator.Audit] can find all that was missed.
	Truncated bool `json:"truncated"`
}

// CatchUp queues the events since a time that never reached the endpoint. It is
// harmless at any moment, and twice. [Billing.Run] does the queued work.
func (o *Operator[Tx]) CatchUp(ctx context.Context, since time.Time) (CatchUpReport, error) {
	return o.catchUp(ctx, since, nil)
}

func (o *Operator[Tx]) catchUp(ctx context.Context, since time.Time, onPage func() error) (CatchUpReport, error) {
	r := o.stripe.scanner(0)
	r.onPage = onPage
	report := CatchUpReport{Truncated: time.Since(since) > eventWindow}
	// Asking for undelivered events alone would miss those that a bad deploy acknowledged.
	err := eachPage(ctx, r, "/v1/events", eventsSince(since, eventTypes...), func(events []json.RawMessage, _ string) error {
		payloads := make([][]byte, len(events))
		for i, e := range events {
			payloads[i] = e
		}
		queued, err := o.runtime.Ingest(ctx, payloads...)
		report.Listed += len(events)
		report.Queued += queued
		return err
	})
	report.Reads = r.reads
	return report, err
}

func eventsSince(since time.Time, types ...string) url.Values {
	return url.Values{"types[]": types, "created[gte]": {stamp(since)}}
}

func stamp(t time.Time) string { return strconv.FormatInt(max(t.Unix(), 0), 10) }

func (b *Billing[Tx]) scheduledCatchUp(ctx context.Context, w *tillproof.Work[Tx]) error {
	began := time.Now()
	app, err := b.app(ctx)
	if err != nil {
		return err
	}
	since := app.CaughtUp.Add(-overlap)
	if since.Before(app.Since) {
		since = app.Since
	}
	save := func() error {
		return w.Checkpoint(ctx, func(ctx context.Context, tx Tx) error {
			return b.store.Put(ctx, tx, record[appNote]{key: "app", value: app}.encode(kindNote))
		})
	}
	report, err := b.catchUp(ctx, since, save)
	if err != nil {
		return err
	}
	if report.Queued > 0 {
		b.cfg.Logger.WarnContext(ctx, "billing: catch-up found events that the endpoint had not received", "count", report.Queued)
	}
	if report.Truncated && !app.CaughtUp.IsZero() {
		b.cfg.Logger.ErrorContext(ctx, "billing: the last catch-up is older than Stripe's list of events; run tillproof audit", "last", app.CaughtUp)
	}
	app.CaughtUp = began
	return save()
}
