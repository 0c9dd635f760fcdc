package tillproof_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
)

func TestMessagesCommitWithTheirEffect(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tuned(tillproof.Tuning{Poll: time.Hour}))
	sent := make(chan tillproof.Message, 10)
	for _, topic := range []string{"receipt", "crm"} {
		rt.Outbox(topic, tillproof.Sender{Send: func(_ context.Context, m tillproof.Message) error {
			sent <- m
			return nil
		}})
	}
	rt.On("paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
		err := errors.Join(
			rt.Enqueue(ctx, tx, tillproof.Message{Topic: "receipt", Key: e.ObjectID, Body: []byte(e.ID)}),
			rt.Enqueue(ctx, tx, tillproof.Message{Topic: "crm", Key: e.ObjectID}),
		)
		if e.ID == "evt_fails" {
			return errors.New("rolled back")
		}
		return err
	})
	stop := s.run(rt)
	s.deliver(rt, event("evt_fails", "paid", "in_1", "cus_1"), 503)
	s.deliver(rt, event("evt_1", "paid", "in_1", "cus_1"), 200)
	s.await(1, queue)
	s.deliver(rt, event("evt_twin", "paid", "in_1", "cus_1"), 200)
	stop()
	s.must(rt.Drain(t.Context()))

	close(sent)
	got := map[string][]string{}
	for m := range sent {
		got[m.Topic] = append(got[m.Topic], m.Key, string(m.Body), m.Customer)
	}
	want := map[string][]string{"receipt": {"in_1", "evt_1", "cus_1"}, "crm": {"in_1", "", "cus_1"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMessageIsParkedBeforeItsKeyExpires(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	var keys []string
	rt.Outbox("receipt", tillproof.Sender{Send: func(_ context.Context, m tillproof.Message) error {
		if s.count("tillproof.messages where first_attempt_at is not null") != 1 {
			t.Error("sent before the first attempt was committed")
		}
		keys = append(keys, m.Key)
		return tillproof.Later(errors.New("no answer"), 0)
	}})
	s.must(pgx.BeginFunc(t.Context(), s.pool, func(tx pgx.Tx) error {
		for _, bad := range []tillproof.Message{{Topic: "typo", Key: "k"}, {Topic: "receipt"}, {Topic: "receipt", Key: strings.Repeat("k", 256)}} {
			if rt.Enqueue(t.Context(), tx, bad) == nil {
				t.Errorf("%+v was taken", bad)
			}
		}
		return rt.Enqueue(t.Context(), tx, tillproof.Message{Topic: "receipt", Key: "k"})
	}))
	for _, passed := range []time.Duration{0, 22 * time.Hour, 90 * time.Minute} {
		s.exec(`update tillproof.messages set first_attempt_at = first_attempt_at - $1::interval`, passed)
		s.expire()
		s.must(rt.Drain(t.Context()))
	}
	s.want(1, queue+" and parked and error like '%may be forgotten%'")
	s.must(rt.Wake(t.Context(), tillproof.Subject{Kind: "message:receipt", Key: "k"}))
	s.must(rt.Drain(t.Context()))
	s.want(1, queue+" and parked")
	if diff := cmp.Diff([]string{"k", "k"}, keys); diff != "" {
		t.Error(diff)
	}
}
