package postgres

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// In a shared transaction, round trips cost more than the handlers' statements. A handler
// whose whole use of the transaction has always been one Exec with one result is given that
// result at once, and its statement is sent later, in order, with those of its neighbours.
// If the result differs or the handler does more, the transaction fails, and the runtime
// runs each event again alone. So what commits is what would have without the guess.

var errGuessedWrong = errors.New("tillproof: a pipelined statement did not go as it used to")

const (
	trustAfter    = 8    // like results in a row
	distrustFor   = 1000 // more of them, after a wrong guess
	maxRemembered = 256  // statements
)

// A history remembers how the statements that make up a whole handler have ended.
type history struct {
	mu   sync.Mutex
	runs map[string]run // by SQL
}

type run struct {
	tag    pgconn.CommandTag
	length int
}

func (h *history) guess(sql string) (pgconn.CommandTag, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[sql].tag, h.runs[sql].length >= trustAfter
}

func (h *history) update(sql string, change func(*run)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r, known := h.runs[sql]; known || len(h.runs) < maxRemembered {
		change(&r)
		h.runs[sql] = r
	}
}

func (h *history) learn(sql string, tag pgconn.CommandTag) {
	h.update(sql, func(r *run) {
		if r.tag != tag {
			r.tag, r.length = tag, min(r.length, 0)
		}
		r.length++
	})
}

func (h *history) distrust(sql string) { h.update(sql, func(r *run) { r.length = -distrustFor }) }

// A pipelinedTx is the transaction of a group of handlers.
type pipelinedTx struct {
	pgx.Tx
	ctx     context.Context // of the group, which outlasts each handler's
	history *history
	queued  pgx.Batch
	err     error // once set, the transaction must not commit

	// What the current handler has done.
	calls   int
	first   string            // its first call, if that was an Exec
	tag     pgconn.CommandTag // and what that gave
	guessed bool
}

func (t *pipelinedTx) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if tag, trusted := t.history.guess(sql); trusted && t.calls == 0 && ctx.Err() == nil {
		if kept, ok := keep(args); ok {
			t.queued.Queue(sql, kept...).Exec(func(got pgconn.CommandTag) error {
				if got != tag {
					return errGuessedWrong
				}
				return nil
			})
			t.calls, t.first, t.guessed = 1, sql, true
			return tag, nil
		}
	}
	tag, err := t.direct().Exec(ctx, sql, args...)
	if t.calls == 1 && err == nil {
		t.first, t.tag = sql, tag
	}
	return tag, err
}

// keep copies arguments for later, unless the handler could change one meanwhile.
func keep(args []any) (kept []any, ok bool) {
	kept = slices.Clone(args)
	for i, arg := range kept {
		switch arg := arg.(type) {
		case nil, string, bool, int, int32, int64, float64, time.Time:
		case []byte:
			kept[i] = bytes.Clone(arg)
		default:
			return nil, false
		}
	}
	return kept, len(kept) > 0 // Without any, the SQL may be several statements.
}

// direct comes before every other use of the transaction.
func (t *pipelinedTx) direct() pgx.Tx {
	if t.calls++; t.guessed {
		// The statement may have been a lock, under which the handler thought that it read.
		t.err = errGuessedWrong
	}
	t.flush()
	if t.err != nil {
		t.history.distrust(t.first)
	}
	return t.Tx
}

func (t *pipelinedTx) flush() {
	batch := t.queued
	if t.queued = (pgx.Batch{}); batch.Len() == 0 || t.err != nil {
		return
	}
	if t.err = t.Tx.SendBatch(t.ctx, &batch).Close(); t.err != nil {
		for _, q := range batch.QueuedQueries {
			t.history.distrust(q.SQL)
		}
	}
}

// handled follows each handler.
func (t *pipelinedTx) handled(last bool) error {
	switch {
	case t.first == "" || t.guessed:
	case t.calls == 1:
		t.history.learn(t.first, t.tag)
	default:
		t.history.distrust(t.first)
	}
	if t.calls, t.first, t.guessed = 0, "", false; last {
		t.flush()
	}
	return t.err
}

func (t *pipelinedTx) Begin(ctx context.Context) (pgx.Tx, error) { return t.direct().Begin(ctx) }
func (t *pipelinedTx) Conn() *pgx.Conn                           { return t.direct().Conn() }
func (t *pipelinedTx) LargeObjects() pgx.LargeObjects            { return t.direct().LargeObjects() }

func (t *pipelinedTx) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return t.direct().Query(ctx, sql, args...)
}

func (t *pipelinedTx) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return t.direct().QueryRow(ctx, sql, args...)
}

func (t *pipelinedTx) SendBatch(ctx context.Context, b *pgx.Batch) pgx.BatchResults {
	return t.direct().SendBatch(ctx, b)
}

func (t *pipelinedTx) Prepare(ctx context.Context, name, sql string) (*pgconn.StatementDescription, error) {
	return t.direct().Prepare(ctx, name, sql)
}

func (t *pipelinedTx) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error) {
	return t.direct().CopyFrom(ctx, table, columns, rows)
}
