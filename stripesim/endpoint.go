package stripesim

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Stripe publishes no schedule, only that it backs off for three days. These waits add up to that.
var retryWaits = []time.Duration{
	time.Minute, 5 * time.Minute, 24 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour,
	8 * time.Hour, 8 * time.Hour, 12 * time.Hour, 12 * time.Hour, 12 * time.Hour, 12 * time.Hour,
}

const (
	deliveryTimeout = 30 * time.Second
	// disableAfter is how many of Stripe's hours an endpoint may fail without one success.
	disableAfter = 9 * 24
)

// EndpointConfig describes a webhook endpoint.
type EndpointConfig struct {
	URL    string
	Client *http.Client // optional
	// Workers is how many deliveries may be in flight. The default is 8; 1 keeps first attempts in order.
	Workers int
	// Hour is how long an hour between Stripe's retries really takes. The default is a second, so
	// that an event is given up after 72 s, and an endpoint that only fails is disabled after 216 s.
	Hour time.Duration
	// Before sees each attempt and may hold it by blocking. Dropped drops the event for good; any
	// other fault fails the attempt unsent.
	Before func(*Delivery) Fault
	// After sees each attempt that was sent. A fault loses the reply, so Stripe retries.
	After func(*Delivery) Fault
}

// Delivery is one attempt to deliver an event.
type Delivery struct {
	Event   *Event
	Attempt int // from 1; 0 for a resend by hand

	// The rest is set for After.
	Status int
	Reply  string
	Err    error
}

// Endpoint forwards events to a URL under Stripe's rules: only a 2xx is a success, and anything
// else is retried for three days.
type Endpoint struct {
	sim     *Sim
	config  EndpointConfig
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu           sync.Mutex // taken after Sim.mu
	wake         *sync.Cond
	due          []*attempt
	timers       map[*attempt]*time.Timer
	unfinished   int
	drained      chan struct{} // closed while nothing is unfinished
	disabled     bool
	failingSince time.Time
	latest       map[*Event]Delivery // for the pages; nil until they are served
	rested       *sync.Cond          // signalled when an attempt is over
}

type attempt struct {
	event  *Event
	number int
}

// NewEndpoint starts to forward each later event of a subscribed type. Close it when done.
func (s *Sim) NewEndpoint(c EndpointConfig) *Endpoint {
	c.Workers, c.Hour = cmp.Or(max(c.Workers, 0), 8), cmp.Or(c.Hour, time.Second)
	if c.Client == nil {
		c.Client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: c.Workers, IdleConnTimeout: time.Second}}
	}
	e := &Endpoint{sim: s, config: c, timers: map[*attempt]*time.Timer{}, drained: make(chan struct{})}
	close(e.drained)
	e.wake, e.rested = sync.NewCond(&e.mu), sync.NewCond(&e.mu)
	e.ctx, e.stop = context.WithCancel(context.Background())
	for range c.Workers {
		e.workers.Go(func() {
			for a := e.next(); a != nil; a = e.next() {
				e.finish(a, e.deliver(a))
			}
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoints, s.webhook.url = append(s.endpoints, e), c.URL
	return e
}

// Resend delivers an event once more, as the Stripe CLI can for 30 days. It is not retried, and
// its success does not stop the automatic retries.
func (e *Endpoint) Resend(event *Event) error {
	if event.created < e.sim.now()-eventRetention {
		return errors.New("stripesim: an event older than 30 days cannot be resent")
	}
	if !e.enqueue(&attempt{event: event}) {
		return errors.New("stripesim: the endpoint is disabled or closed")
	}
	return nil
}

// SetEnabled turns the endpoint on or off. While it is off, new events are never sent to it, and
// a retry that falls due ends that event's retries. The Events API still lists them.
func (e *Endpoint) SetEnabled(on bool) {
	e.sim.mu.Lock()
	defer e.sim.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.disabled, e.failingSince, e.sim.webhook.disabled = !on, time.Time{}, !on
}

// Drain waits until no delivery is in flight or awaits a retry.
func (e *Endpoint) Drain(ctx context.Context) error {
	e.mu.Lock()
	drained := e.drained
	e.mu.Unlock()
	select {
	case <-drained:
		return nil
	case <-e.ctx.Done():
		return errors.New("stripesim: the endpoint is closed")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// rest waits, for at most limit, until all that is unfinished awaits a retry.
func (e *Endpoint) rest(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.rested.Broadcast()
	})()
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.unfinished > len(e.timers) && ctx.Err() == nil && e.ctx.Err() == nil {
		e.rested.Wait()
	}
}

// Close abandons all deliveries, and waits for hooks that are still running.
func (e *Endpoint) Close() {
	e.sim.mu.Lock()
	e.sim.endpoints = slices.DeleteFunc(e.sim.endpoints, func(other *Endpoint) bool { return other == e })
	e.sim.mu.Unlock()

	e.mu.Lock()
	e.stop()
	for _, timer := range e.timers {
		timer.Stop()
	}
	e.wake.Broadcast()
	e.rested.Broadcast()
	e.mu.Unlock()
	e.workers.Wait()
	e.config.Client.CloseIdleConnections()
}

func (e *Endpoint) enqueue(a *attempt) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.disabled || e.ctx.Err() != nil {
		return false
	}
	if e.unfinished++; e.unfinished == 1 {
		e.drained = make(chan struct{})
	}
	e.due = append(e.due, a)
	e.wake.Signal()
	return true
}

// next waits for an attempt to fall due. It returns nil once the endpoint is closed.
func (e *Endpoint) next() *attempt {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.ctx.Err() == nil {
		if len(e.due) == 0 {
			e.wake.Wait()
			continue
		}
		a := e.due[0]
		if e.due = e.due[1:]; !e.disabled {
			return a
		}
		e.retire()
	}
	return nil
}

// deliver makes one attempt and reports whether it failed.
func (e *Endpoint) deliver(a *attempt) (failed bool) {
	d := &Delivery{Event: a.event, Attempt: a.number}
	if e.config.Before != nil {
		if fault := e.config.Before(d); fault != NoFault {
			return fault != Dropped
		}
	}
	ctx, cancel := context.WithTimeout(e.ctx, deliveryTimeout)
	defer cancel()
	body := a.event.Body("")
	d.Status, d.Reply, d.Err = e.sim.Send(ctx, e.config.Client, e.config.URL, body, Sign(body, time.Now(), e.sim.WebhookSecret()))
	lost := e.config.After != nil && e.config.After(d) != NoFault
	failed = lost || d.Status/100 != 2
	if !failed {
		e.sim.Delivered(a.event)
	}
	if e.note(d, failed) {
		e.SetEnabled(false)
	}
	return failed
}

// note records an attempt, and reports whether the endpoint has failed for too long.
func (e *Endpoint) note(d *Delivery, failed bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.latest != nil {
		e.latest[d.Event] = *d
	}
	if !failed {
		e.failingSince = time.Time{}
	} else if e.failingSince.IsZero() {
		e.failingSince = time.Now()
	}
	return failed && time.Since(e.failingSince) > disableAfter*e.config.Hour
}

func (e *Endpoint) finish(a *attempt, failed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil {
		return
	}
	if !failed || a.number == 0 || a.number > len(retryWaits) {
		e.retire()
		return
	}
	wait := time.Duration(retryWaits[a.number-1].Hours() * float64(e.config.Hour))
	a.number++
	e.rested.Broadcast()
	e.timers[a] = time.AfterFunc(wait, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.timers, a)
		e.due = append(e.due, a)
		e.wake.Signal()
	})
}

func (e *Endpoint) retire() {
	e.rested.Broadcast()
	if e.unfinished--; e.unfinished == 0 {
		close(e.drained)
	}
}
