package tillproof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// A Message is a remote effect, sent after its transaction commits.
type Message struct {
	// Topic chooses the [Sender].
	Topic string
	// Key names the operation, never the event, and is the Idempotency-Key to
	// send. It has at most 255 bytes.
	Key  string
	Body []byte
	// Customer lets an operator find and erase the message. In an [Runtime.On]
	// handler it defaults to the event's.
	Customer string
}

// A Sender delivers the messages of one topic.
type Sender struct {
	// Send is called at least once for each message, and must hand the receiver
	// its key. It may return [Permanent] and [Later] errors.
	Send func(ctx context.Context, m Message) error

	// Window is how long the receiver remembers a key. A message still unsent
	// near its end is parked, since an earlier attempt may have arrived.
	// Default 24 h, as at Stripe.
	Window time.Duration
}

// Outbox sets the sender of a topic. Messages are sent by [Runtime.Run].
func (r *Runtime[Tx]) Outbox(topic string, s Sender) {
	if topic == "" || s.Send == nil || s.Window < 0 {
		panic("tillproof: Outbox needs a topic, a Send function and no negative Window")
	}
	window := cmp.Or(s.Window, 24*time.Hour)
	register(r.kinds, "topic", store.MessageKind+topic, func(ctx context.Context, w *Work[Tx]) error {
		m, age, err := r.store.BeginSend(ctx, topic, w.Key)
		if err != nil {
			return err
		}
		if m.Body == nil {
			return Permanent(errors.New("tillproof: the message's body was erased"))
		}
		left := window - window/24 - age
		if left <= 0 {
			return Permanent(fmt.Errorf("tillproof: the message was first tried %s ago and its key may be forgotten; "+
				"check whether it arrived, then dismiss or resend it", age.Round(time.Second)))
		}
		ctx, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		return s.Send(ctx, Message(m))
	})
}

// Enqueue stores m in tx, which fixes its key and body. If the topic has had the
// key before, it does nothing. tx may be any transaction on the store's database.
func (r *Runtime[Tx]) Enqueue(ctx context.Context, tx Tx, m Message) error {
	if r.kinds[store.MessageKind+m.Topic] == nil {
		return fmt.Errorf("tillproof: the topic %q has no sender; set one with Outbox", m.Topic)
	}
	if len(m.Key) > 255 {
		return Permanent(errors.New("tillproof: the message's key is longer than 255 bytes"))
	}
	if err := checkName("message's key", m.Key); err != nil {
		return Permanent(err)
	}
	var origin string
	if a, ok := ctx.Value(attemptKey{}).(*attempt); ok {
		a.enqueued, origin = true, a.Key
		if a.event != nil {
			m.Customer = cmp.Or(m.Customer, a.event.Customer)
		}
	}
	return r.store.Enqueue(ctx, tx, store.Message(m), origin)
}
