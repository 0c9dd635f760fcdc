package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/postgres"
)

// An operator is what a command has of the app's database and Stripe account.
type operator struct {
	cmd   *cobra.Command
	json  bool
	pool  *pgxpool.Pool
	store *postgres.Store[pgx.Tx]
}

type operation func(ctx context.Context, op *operator, args []string) error

// operate has cmd run fn on a database whose schema is up to date.
func operate(cmd *cobra.Command, fn operation) *cobra.Command {
	return operateUnconnected(cmd, func(ctx context.Context, op *operator, args []string) error {
		if err := op.connect(ctx); err != nil {
			return err
		}
		if err := op.store.CheckSchema(ctx); err != nil {
			return err
		}
		return fn(ctx, op, args)
	})
}

// operateUnconnected gives cmd its --json flag, and keeps its error to one line.
func operateUnconnected(cmd *cobra.Command, fn operation) *cobra.Command {
	op := &operator{cmd: cmd}
	cmd.Flags().BoolVar(&op.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := fn(cmd.Context(), op, args)
		if op.pool != nil {
			op.pool.Close()
		}
		if _, said := errors.AsType[exitCode](err); said || err == nil {
			return err
		}
		if errors.Is(err, postgres.ErrNotMigrated) {
			return errors.New("the tillproof schema is missing or out of date; run `tillproof migrate`")
		}
		return errors.New(oneLine(err.Error()))
	}
	return cmd
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// strayPassword matches a URL whose password holds a bare / ? or #. Part of
// that password would be taken for the host or the database, and be printed.
var strayPassword = regexp.MustCompile(`^\w+://[^/?#]*:[^/?#]*[/?#][^=]*@`)

func (op *operator) connect(ctx context.Context) error {
	url := strings.TrimSpace(os.Getenv("DATABASE_URL"))
	if url == "" {
		return errors.New("DATABASE_URL is not set; give it the app's database, as postgres://user:password@host/name")
	}
	// The parser's own error quotes the URL.
	config, err := pgxpool.ParseConfig(url)
	if err != nil || strayPassword.MatchString(url) {
		return errors.New("DATABASE_URL is not a PostgreSQL URL; check its options, and percent-encode any punctuation in its password")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec // works behind any pooler
	if op.pool, err = pgxpool.NewWithConfig(ctx, config); err == nil {
		err = op.pool.Ping(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot connect to the database at %s: %s", net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))), connectFailure(err))
	}
	op.store = postgres.New(op.pool)
	return nil
}

// connectFailure picks the cause from pgx's account of every address it tried.
func connectFailure(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok {
		return dial.Err.Error()
	}
	return cmp.Or(errors.Unwrap(err), err).Error()
}

var errNoStripeKey = errors.New("STRIPE_SECRET_KEY is not set; give it the key that the app uses")

// billing returns the operator of the Stripe account that the environment names.
func (op *operator) billing() (*billing.Operator[pgx.Tx], error) {
	key := os.Getenv("STRIPE_SECRET_KEY")
	if key == "" {
		return nil, errNoStripeKey
	}
	b, err := billing.NewOperator(op.store, billing.Config[pgx.Tx]{APIKey: key, APIBase: os.Getenv("STRIPE_API_BASE")})
	if err != nil {
		return nil, fmt.Errorf("check STRIPE_SECRET_KEY and STRIPE_API_BASE: %w", err)
	}
	return b, nil
}

// print writes v under --json, and otherwise what text adds to a sheet.
func (op *operator) print(v any, text func(*sheet)) error {
	if op.json {
		out := json.NewEncoder(op.cmd.OutOrStdout())
		out.SetIndent("", "  ")
		return out.Encode(v)
	}
	s := newSheet(op.cmd.OutOrStdout())
	text(s)
	return s.Flush()
}
