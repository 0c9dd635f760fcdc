package tillproof_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

// batches counts the handlers' statements that travel in a batch.
type batches struct {
	sql string
	n   atomic.Int64
}

func (*batches) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*batches) TraceBatchStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceBatchStartData) context.Context {
	return ctx
}
func (*batches) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
func (*batches) TraceBatchEnd(context.Context, *pgx.Conn, pgx.TraceBatchEndData) {}

func (b *batches) TraceBatchQuery(_ context.Context, _ *pgx.Conn, q pgx.TraceBatchQueryData) {
	if q.SQL == b.sql {
		b.n.Add(1)
	}
}

// Sixty events teach the store what their one statement does. In the next sixty, one is odd.
func TestPipeliningCommitsWhatRunningInTurnWould(t *testing.T) {
	const insert = `insert into effects (name) select $1 where $2`
	for name, test := range map[string]struct {
		odd  func(ctx context.Context, s *shop, tx pgx.Tx) error
		want string
	}{
		"none": {func(ctx context.Context, _ *shop, tx pgx.Tx) error {
			_, err := tx.Exec(ctx, insert, "odd", true)
			return err
		}, "odd"},
		"another result": {func(ctx context.Context, _ *shop, tx pgx.Tx) error {
			if tag, err := tx.Exec(ctx, insert, "never", false); err != nil || tag.RowsAffected() > 0 {
				return err
			}
			_, err := tx.Exec(ctx, insert, "saw no row", true)
			return err
		}, "saw no row"},
		"an argument that changes": {func(ctx context.Context, _ *shop, tx pgx.Tx) error {
			name := "as passed"
			_, err := tx.Exec(ctx, insert, &name, true)
			name = "changed"
			return err
		}, "as passed"},
		"a read outside, under the statement's lock": {func(ctx context.Context, s *shop, tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, insert, "lock", true); err != nil {
				return err
			}
			var free bool
			if err := s.pool.QueryRow(ctx, `select free('lock')`).Scan(&free); err != nil {
				return err
			}
			_, err := tx.Exec(ctx, `update effects set name = $1 where name = 'lock'`, fmt.Sprint("free: ", free))
			return err
		}, "free: false"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.exec(`create unique index on effects (name);
				create function free(_name text) returns boolean language plpgsql set lock_timeout = '1ms' as $$ begin
					insert into effects (name) values (_name); raise 'undo';
				exception when raise_exception then return true; when lock_not_available then return false; end $$`)
			seen := &batches{sql: insert}
			pool := s.connect(func(c *pgxpool.Config) { c.ConnConfig.Tracer = seen })
			rt := s.runtimeOn(postgres.New(pool), tillproof.Config{Inbox: true})
			rt.On("paid", func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
				if e.ID == "evt_90" {
					return test.odd(ctx, s, tx)
				}
				_, err := tx.Exec(ctx, insert, e.ID, true)
				return err
			})
			for i := range 120 {
				if s.deliver(rt, event(fmt.Sprint("evt_", i), "paid", "", ""), 200); i%60 == 59 {
					s.must(rt.Drain(t.Context()))
				}
			}
			s.want(120, "effects")
			s.want(1, "effects where name = $1", test.want)
			s.want(0, "tillproof.attempts")
			if name == "none" && seen.n.Load() == 0 {
				t.Error("no statement was pipelined")
			}
		})
	}
}
