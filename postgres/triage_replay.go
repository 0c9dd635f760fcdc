package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/tillproof/tillproof/internal/store"
	"github.com/tillproof/tillproof/triage"
)

const freshStart = `parked = false, attempts = 0, failures = 0, run_at = now()`

func (d desk[Tx]) Replay(ctx context.Context, subjects ...triage.Subject) (int, error) {
	kinds, keys := subjectColumns(subjects)
	return d.restart(ctx, `token is null and (parked or run_at > now())
		and (kind, key) in (select * from unnest($1::text[], $2::text[]))`, kinds, keys)
}

func (d desk[Tx]) ReplayAll(ctx context.Context) (int, error) { return d.restart(ctx, `parked`) }

// restart locks in the order that signals do, so that the two cannot deadlock.
func (d desk[Tx]) restart(ctx context.Context, where string, args ...any) (n int, err error) {
	err = d.run(ctx, stmt(`
		with restarted as (
			update tillproof.work set `+freshStart+`
			where (kind, key) in (select kind, key from tillproof.work where `+where+` order by kind, key for update)
			returning 1
		) select count(*) from restarted`, args...).into(&n))
	return n, err
}

func (d desk[Tx]) Resend(ctx context.Context, message triage.Subject) (resent bool, err error) {
	topic, ok := strings.CutPrefix(message.Kind, store.MessageKind)
	if !ok {
		return false, fmt.Errorf("only a message can be resent, and %s is none", message)
	}
	err = d.run(ctx, stmt(`
		with restarted as (update tillproof.work set `+freshStart+` where kind = $1 and key = $2 and parked returning key)
		update tillproof.messages set first_attempt_at = null
		where topic = $3 and key = (select key from restarted) returning true`,
		message.Kind, message.Key, topic).into(&resent))
	return resent, err
}

func (d desk[Tx]) Dismiss(ctx context.Context, s triage.Subject) (dismissed bool, err error) {
	err = d.run(ctx, stmt(`
		with dismissed as (delete from tillproof.work where kind = $1 and key = $2 and parked returning kind, key)
		insert into tillproof.attempts (kind, key, outcome, error)
		select kind, key, 'ignored', 'dismissed by an operator' from dismissed returning true`,
		s.Kind, s.Key).into(&dismissed))
	return dismissed, err
}
