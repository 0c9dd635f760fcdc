package rig

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/stripesim"
)

// SessionCompleted is the event that names the buyer.
const SessionCompleted = "checkout.session.completed"

const retried = " (retry)"

// Sending changes how one delivery is made. Its zero value is an ordinary one.
type Sending struct {
	Note string
	// Body changes the payload before it is signed.
	Body func([]byte) []byte
	// Sign replaces the signing. It returns the body to send and the header.
	Sign func(body []byte, secret string) ([]byte, string)
	// Lost drops the first answer on its way back, so Stripe retries whatever it was.
	Lost bool
	// Once is not retried: a resend by hand, or a forgery.
	Once bool
	// MustAccept fails the trial unless the delivery gets a 2xx in the end.
	MustAccept bool
}

// A delivery is Stripe's effort to get one 2xx for one event. Rig.mu guards it.
type delivery struct {
	Sending
	event    *stripesim.Event
	attempts int
	flying   bool
	done     bool
	status   int
}

// News hands over the events that Stripe has made for the trial since the last
// call, in order. Until the app knows the customer, the session that names the
// buyer comes first: the other order is a check of its own.
func (t *Trial) News() []*stripesim.Event {
	t.adopt()
	events := t.queue
	t.queue = nil
	fresh := t.fresh()
	t.claim(fresh...)
	events = append(events, fresh...)
	if !t.linked {
		session, rest := Split(events, SessionCompleted)
		events = slices.Concat(session, rest)
		t.linked = len(session) > 0 && len(t.subscriptions()) > 0
	}
	return events
}

// fresh lists the trial's events that News has not seen.
func (t *Trial) fresh() []*stripesim.Event {
	owners := slices.Concat(t.customers, t.sessions, t.strangers)
	if len(owners) == 0 {
		return nil
	}
	return slices.DeleteFunc(t.r.sim.Events(owners...), func(e *stripesim.Event) bool { return t.known[e.ID] })
}

// Linked reports whether the app can be expected to know whose the customer is.
func (t *Trial) Linked() bool { return t.linked }

func (t *Trial) claim(events ...*stripesim.Event) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, e := range events {
		t.known[e.ID] = true
		t.r.own(t, e.ID, e.ObjectID)
	}
}

// Later gives events back, to be handed over again by the next News.
func (t *Trial) Later(events ...*stripesim.Event) { t.queue = append(t.queue, events...) }

// Twin is a second event for the same change.
func (t *Trial) Twin(e *stripesim.Event) *stripesim.Event {
	twin := t.r.sim.Twin(e)
	t.claim(twin)
	return twin
}

// Deliver sends events in turn. Those that get no 2xx are retried while the trial settles.
func (t *Trial) Deliver(events ...*stripesim.Event) { t.Send(Sending{}, t.needed(events)...) }

// needed leaves out the events that the app ignores, which count as delivered.
func (t *Trial) needed(events []*stripesim.Event) []*stripesim.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e *stripesim.Event) bool {
		if t.skipped[e] {
			t.r.sim.Delivered(e)
		}
		return t.skipped[e]
	})
}

// Send delivers events in a special way.
func (t *Trial) Send(how Sending, events ...*stripesim.Event) {
	for _, e := range events {
		d := &delivery{Sending: how, event: e}
		t.r.mu.Lock()
		t.deliveries = append(t.deliveries, d)
		hangs := t.silent >= 2
		t.r.mu.Unlock()
		if hangs {
			t.Skip("the app left two deliveries unanswered for %v each", t.r.client.Timeout)
		}
		t.request(t.attemptOf(d))
	}
}

// DeliverInTurn is Deliver for the stage, where Deliver would send the events all at once.
func (t *Trial) DeliverInTurn(events ...*stripesim.Event) {
	for _, e := range t.needed(events) {
		t.r.ready(t.staging.via)
		t.Deliver(e)
		t.rest()
	}
}

// Forge sends an event that Stripe did not sign, and fails the trial if the app accepts it.
func (t *Trial) Forge(how Sending, e *stripesim.Event) {
	how.Once = true
	t.Send(how, e)
	if d := t.deliveries[len(t.deliveries)-1]; d.status/100 == 2 {
		t.fail(Outcome{Expected: "a 4xx answer", Found: statusText(d.status)})
	}
}

// Sync delivers all news once and in order, and waits until the state is right.
func (t *Trial) Sync() {
	events := t.needed(t.News())
	t.briefly(events, func() {
		t.Deliver(events...)
		t.Settle()
	})
	t.synced = true
}

// Introduce delivers events that set the scene.
func (t *Trial) Introduce(events ...*stripesim.Event) {
	events = t.needed(events)
	t.briefly(events, func() { t.Deliver(events...) })
}

// attemptOf starts the next attempt of a delivery, and returns the request that makes it.
func (t *Trial) attemptOf(d *delivery) func(*instance) {
	r := t.r
	r.mu.Lock()
	d.attempts++
	d.flying = true
	attempt := d.attempts
	r.mu.Unlock()
	version := t.Version

	return func(in *instance) {
		step := &report.Step{From: report.Stripe, To: in.name, Text: d.event.Type, Result: statusText(0)}
		if attempt > 1 {
			step.Text += retried
		} else if d.Note != "" {
			step.Text += " (" + d.Note + ")"
		}
		t.tell(step)
		body, header := d.seal(version, r.sim.WebhookSecret())
		status, reply, err := r.sim.Send(r.ctx, r.client, r.url(in)+r.Config.App.Webhook, body, header)

		r.mu.Lock()
		defer r.mu.Unlock()
		step.Result = statusText(status)
		r.answers[status] = cmp.Or(r.answers[status], reply)
		if os.IsTimeout(err) && t.faults == 0 {
			t.silent++
		}
		ok := status/100 == 2
		r.accepted[d.event.Type] = r.accepted[d.event.Type] || ok
		if d.Lost && attempt == 1 {
			step.Fault, ok = "the answer never reaches Stripe", false
			t.faults++
		}
		if attempt != d.attempts || !d.flying {
			step.Result += ", after Stripe has timed out"
		} else {
			d.flying, d.status, d.done = false, status, ok || d.Once
			if ok && !d.Once {
				r.sim.Delivered(d.event)
			}
		}
	}
}

func (d *delivery) seal(version, secret string) (body []byte, header string) {
	body = d.event.Body(version)
	if d.Body != nil {
		body = d.Body(body)
	}
	if d.Sign != nil {
		return d.Sign(body, secret)
	}
	return body, stripesim.Sign(body, time.Now(), secret)
}

// retry sends again what got no 2xx. It does not wait out an app that keeps a retry waiting.
func (t *Trial) retry() {
	t.r.mu.Lock()
	due := slices.DeleteFunc(slices.Clone(t.deliveries), func(d *delivery) bool { return d.done || d.flying })
	t.r.mu.Unlock()
	for _, d := range due {
		if t.staging != nil {
			t.request(t.attemptOf(d))
			continue
		}
		t.call(func(in *instance) {
			select {
			case <-t.launch(in, t.attemptOf(d)):
			case <-time.After(t.r.timing().patience):
			}
		})
	}
}

// timeOut makes Stripe give up on the attempts in flight; their answers no longer count.
func (t *Trial) timeOut() {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, d := range t.deliveries {
		d.flying = false
	}
}

// owed reports whether an answer or a retry is still to come that could change the state.
// An app that refuses every event of some type is not waited for on that account.
func (t *Trial) owed() bool {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	return t.flying > 0 || slices.ContainsFunc(t.deliveries, func(d *delivery) bool {
		return !d.done && (t.r.accepted[d.event.Type] || d.status >= http.StatusInternalServerError || d.status == 0)
	})
}

// refused is a delivery with no 2xx yet among those that match, or nil.
func (t *Trial) refused(match func(*delivery) bool) *delivery {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	for _, d := range t.deliveries {
		if !d.done && match(d) {
			return new(*d)
		}
	}
	return nil
}

// Split parts events into those whose type starts with one of the prefixes, and the rest.
func Split(events []*stripesim.Event, prefixes ...string) (matching, rest []*stripesim.Event) {
	for _, e := range events {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(e.Type, p) }) {
			matching = append(matching, e)
		} else {
			rest = append(rest, e)
		}
	}
	return matching, rest
}
