package postgres

import (
	"context"
	"time"

	"github.com/tillproof/tillproof/internal/store"
)

// Enqueue stores a message and its work in tx.
func (s *Store[Tx]) Enqueue(ctx context.Context, tx Tx, m store.Message, origin string) error {
	return s.db.runIn(ctx, tx, stmt(`
		with stored as (
			insert into tillproof.messages (topic, key, customer, origin, body)
			values ($1, $2, nullif($3, ''), nullif($4, ''), coalesce($5::bytea, ''))
			on conflict do nothing returning topic, key
		)
		insert into tillproof.work (kind, key) select 'message:' || topic, key from stored`,
		m.Topic, m.Key, m.Customer, origin, m.Body))
}

// BeginSend commits the time of a message's first attempt, and reads it.
func (s *Store[Tx]) BeginSend(ctx context.Context, topic, key string) (m store.Message, age time.Duration, err error) {
	m = store.Message{Topic: topic, Key: key}
	var present bool
	err = s.db.run(ctx, stmt(`
		update tillproof.messages set first_attempt_at = coalesce(first_attempt_at, now())
		where topic = $1 and key = $2
		returning body, body is not null, coalesce(customer, ''),
			extract(epoch from now() - first_attempt_at)::float8, tillproof.be_durable()`,
		topic, key).into(&m.Body, &present, &m.Customer, seconds{&age}, new(string)))
	if present && m.Body == nil {
		m.Body = []byte{}
	}
	return m, age, err
}
