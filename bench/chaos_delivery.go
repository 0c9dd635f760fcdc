package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

// announce starts to deliver the buyer's new events, all at once.
func (b *buyer) announce() {
	s := b.s
	for _, e := range s.sim.Events(b.owners...) {
		if b.seen[e.ID] {
			continue
		}
		b.seen[e.ID] = true
		switch {
		case b.spared:
		case s.drop.fire():
			b.dropped = true
			continue
		case s.reorder.take():
			b.held = append(b.held, e)
			continue
		case s.duplicate.fire():
			b.deliver(e)
		case s.twin.fire():
			twin := s.sim.Twin(e)
			b.seen[twin.ID] = true
			b.deliver(twin)
		}
		b.deliver(e)
		b.overtaken = len(b.held)
	}
}

// leave waits until the shop has acknowledged all events, and those held back last.
func (b *buyer) leave() error {
	b.check(b.deliveries.Wait())
	for _, e := range slices.Backward(b.held) {
		b.deliver(e)
		b.check(b.deliveries.Wait())
	}
	b.s.reorder.fired.Add(int64(b.overtaken))
	b.s.reorder.armed.Add(int64(len(b.held) - b.overtaken)) // They were last anyway.
	return b.err
}

// deliver repeats an event until it gets a 2xx, and then never again.
func (b *buyer) deliver(e *stripesim.Event) {
	s := b.s
	b.deliveries.Go(func() error {
		body := e.Body("")
		for began, delay := time.Now(), 50*time.Millisecond; ; delay = min(2*delay, time.Second) {
			signature := stripesim.Sign(body, time.Now(), s.sim.WebhookSecret())
			status, reply, err := s.sim.Send(b.ctx, s.client, s.next().URL()+"/stripe/webhook", body, signature)
			if status/100 == 2 {
				s.sim.Delivered(e)
				return nil
			}
			if time.Since(began) > 2*time.Minute {
				return fmt.Errorf("%s %s was refused for two minutes; last with status %d %q, error %v", e.Type, e.ID, status, reply, err) //nolint:errorlint // It is often nil.
			}
			if err := pause(b.ctx, delay); err != nil {
				return err
			}
		}
	})
}

// visit loads a page once, as a buyer who does not reload.
func (b *buyer) visit(path string) {
	b.deliveries.Go(func() error {
		req, err := http.NewRequestWithContext(b.ctx, http.MethodGet, b.s.next().URL()+path, nil)
		if err != nil {
			return err
		}
		if reply, err := b.s.client.Do(req); err == nil {
			_, _ = io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
		return nil
	})
}
