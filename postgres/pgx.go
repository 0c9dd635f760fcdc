package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/internal/store"
)

// New returns a store on a pgx pool, which the application may share.
func New(pool *pgxpool.Pool) *Store[pgx.Tx] {
	return newStore[pgx.Tx](pgxDatabase{pool, &history{runs: map[string]run{}}}, int(pool.Stat().MaxConns()))
}

var _ database[pgx.Tx] = pgxDatabase{}

type pgxDatabase struct {
	pool    *pgxpool.Pool
	history *history
}

type pgxQuerier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func (d pgxDatabase) run(ctx context.Context, st statement) error { return runPgx(ctx, d.pool, st) }

func (pgxDatabase) runIn(ctx context.Context, tx pgx.Tx, st statement) error {
	return runPgx(ctx, tx, st)
}

func runPgx(ctx context.Context, q pgxQuerier, st statement) error {
	if st.row == nil {
		_, err := q.Exec(ctx, st.sql, st.args...)
		return explain(err)
	}
	rows, err := q.Query(ctx, st.sql, st.args...)
	if err != nil {
		return explain(err)
	}
	defer rows.Close()
	return explain(st.readRows(rows))
}

// transact sends BEGIN with the first statement and COMMIT with the last.
func (d pgxDatabase) transact(ctx context.Context, shared bool, first statement, fn func(pgx.Tx) (statement, error)) error {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release(ctx, conn)

	var begin pgx.Batch
	begin.BeginTx(pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	queue(&begin, first)
	results := conn.SendBatch(ctx, &begin)
	if err := results.Close(); err != nil {
		return explain(err)
	}
	tx := &lentTx{results.Tx()}
	if shared {
		tx.Tx = &pipelinedTx{Tx: tx.Tx, ctx: ctx, history: d.history}
	}
	defer func() { tx.Tx = closedTx }()

	last, err := fn(tx)
	if err == nil {
		err = d.handled(tx, true)
	}
	if conn.Conn().PgConn().TxStatus() == 'I' {
		return store.ErrTxEnded
	}
	if err != nil {
		return err
	}
	var commit pgx.Batch
	queue(&commit, last)
	commit.Queue("commit")
	return explain(conn.SendBatch(ctx, &commit).Close())
}

func (pgxDatabase) handled(tx pgx.Tx, last bool) error {
	if pipelined, ok := tx.(*lentTx).Tx.(*pipelinedTx); ok {
		return pipelined.handled(last)
	}
	return nil
}

func queue(b *pgx.Batch, st statement) {
	if q := b.Queue(st.sql, st.args...); st.row != nil {
		q.Query(func(rows pgx.Rows) error { return st.readRows(rows) })
	}
}

// release rolls back what is open. If that fails the pool drops the connection.
func release(ctx context.Context, conn *pgxpool.Conn) {
	defer conn.Release()
	if conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = conn.Exec(ctx, "rollback")
	}
}

// A lentTx is a transaction that its borrower cannot end, since a commit without
// the fence could apply an effect twice.
type lentTx struct{ pgx.Tx }

func (*lentTx) Commit(context.Context) error   { return store.ErrTxLent }
func (*lentTx) Rollback(context.Context) error { return store.ErrTxLent }

// closedTx answers a handler that keeps its transaction after it has returned.
var closedTx = func() pgx.Tx {
	var b pgx.Batch
	b.BeginTx(pgx.TxOptions{})
	return pgx.FailedBatchResults(&b, pgx.ErrTxClosed).Tx()
}()
