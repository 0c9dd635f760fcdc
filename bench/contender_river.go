package main

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// creditArgs carries the payload as a string, which jsonb stores faster than an
// object, and the ids beside it, so that the worker need not parse it.
type creditArgs struct {
	Invoice  string `json:"invoice"`
	Customer string `json:"customer"`
	Payload  string `json:"payload"`
}

func (creditArgs) Kind() string { return "credit" }

// onRiver is River at its fastest. Jobs are not unique and are completed in
// batches outside the effect's transaction, since the key makes a repeat harmless.
// With fused set, the key and the effect are one hand-written statement.
func onRiver(fused bool) contender {
	return func(ctx context.Context, pool *pgxpool.Pool) (http.Handler, error) {
		driver := riverpgxv5.New(pool)
		quiet := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
		migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
		if err != nil {
			return nil, err
		}
		if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
			return nil, err
		}
		// Nothing here searches jobs by their contents, so those indexes can go.
		_, err = pool.Exec(ctx, `alter table river_job alter args set compression lz4;
			drop index river_job_args_index, river_job_metadata_index`)
		if err != nil {
			return nil, err
		}

		workers := river.NewWorkers()
		river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[creditArgs]) error {
			if fused {
				_, err := pool.Exec(ctx, `with first as (insert into operations (key) values ($2) on conflict do nothing returning key) `+
					addCredit+` and exists (select from first)`, job.Args.Customer, job.Args.Invoice)
				return err
			}
			return creditOnce(ctx, pool, job.Args)
		}))
		client, err := river.NewClient(driver, &river.Config{
			Workers:           workers,
			Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 256}},
			FetchCooldown:     20 * time.Millisecond,
			FetchPollInterval: 20 * time.Millisecond,
			PollOnly:          true, // A NOTIFY makes commits queue for one lock.
			Logger:            quiet,
		})
		if err != nil {
			return nil, err
		}
		return leanEndpoint(func(ctx context.Context, e envelope, body []byte) error {
			_, err := client.Insert(ctx, creditArgs{e.invoice, e.customer, string(body)}, nil)
			return err
		}), client.Start(ctx)
	}
}

// creditOnce gives the effect a transaction, as tillproof does, and like it sends
// BEGIN and the key in one round trip.
func creditOnce(ctx context.Context, pool *pgxpool.Pool, args creditArgs) error {
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		var first bool
		var open pgx.Batch
		open.BeginTx(pgx.TxOptions{})
		open.Queue(insertKey, args.Invoice).Exec(func(tag pgconn.CommandTag) error {
			first = tag.RowsAffected() == 1
			return nil
		})
		results := conn.SendBatch(ctx, &open)
		if err := results.Close(); err != nil {
			return err // The pool drops a connection that is left in a transaction.
		}
		if first {
			if _, err := results.Tx().Exec(ctx, addCredit, args.Customer); err != nil {
				return err
			}
		}
		return results.Tx().Commit(ctx)
	})
}
