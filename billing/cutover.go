package billing

import (
	"context"
	"slices"
	"time"
)

// A cutover tells how things stood at a past moment. Stripe's objects show only
// the present and do not date every change, so the events since then fill the gap.
type cutover struct {
	at      time.Time
	newest  time.Time       // of the events read so far
	changed map[string]bool // sessions, invoices, refunds, disputes and customers with news since
}

type listedEvent struct {
	Type    string
	Created int64
	Data    struct{ Object ids }
}

func newCutover(at time.Time) *cutover {
	return &cutover{at: at, newest: at, changed: map[string]bool{}}
}

// refresh must follow the read of the objects that it is to explain.
func (c *cutover) refresh(ctx context.Context, r *reader) error {
	since := c.newest.Add(-time.Minute)
	if since.Before(c.at) {
		since = c.at
	}
	return eachPage(ctx, r, "/v1/events", eventsSince(since, eventTypes...), func(events []listedEvent, _ string) error {
		for _, e := range events {
			switch object := e.Data.Object; {
			case object.Object == "checkout.session", e.Type == "invoice.paid", e.Type == "refund.failed", e.Type == "charge.dispute.closed":
				c.changed[object.ID] = true
			case object.Object == "subscription":
				c.changed[object.Customer] = true
			}
			if created := unix(e.Created); created.After(c.newest) {
				c.newest = created
			}
		}
		return nil
	})
}

// paid says whether the earlier handler can have seen p paid.
func (c *cutover) paid(p listed) bool {
	return p.paid && p.time.Before(c.at) && !c.changed[p.key]
}

// rewind returns the refunds and disputes as they were.
func (c *cutover) rewind(now reversals) reversals {
	then := reversals{}
	for id, all := range now {
		for _, r := range all {
			switch {
			case !unix(r.Created).Before(c.at):
				continue
			case c.changed[r.ID] && r.Object == "refund":
				r.Status = "succeeded"
			case c.changed[r.ID] && (r.Status == "won" || r.Status == "lost"):
				r.Status = "under_review"
			}
			then[id] = append(then[id], r)
		}
	}
	return then
}

// untouched says whether a customer's subscriptions are as they were.
func (c *cutover) untouched(customer string, subscriptions []Subscription) bool {
	return !c.changed[customer] && !slices.ContainsFunc(subscriptions, func(s Subscription) bool {
		return !s.Created.Before(c.at) || slices.ContainsFunc(s.Items, func(item Item) bool { return !item.PeriodStart.Before(c.at) })
	})
}

// undelivered returns the payments from before the cutover whose news some
// endpoint has not acknowledged.
func (c *cutover) undelivered(ctx context.Context, r *reader) (map[string]bool, error) {
	query := eventsSince(c.at.Add(-eventWindow), "checkout.session.completed", "checkout.session.async_payment_succeeded", "invoice.paid")
	query.Set("created[lt]", stamp(c.at))
	query.Set("delivery_success", "false")
	events, err := list[listedEvent](ctx, r, "/v1/events", query)
	keys := map[string]bool{}
	for _, e := range events {
		keys[e.Data.Object.ID] = true
	}
	return keys, err
}
