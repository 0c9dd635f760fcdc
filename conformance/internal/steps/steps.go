// Package steps runs the actions and observers of a config: SQL, HTTP requests and commands.
package steps

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

const (
	defaultTimeout = 2 * time.Minute
	// maxOutput bounds what is kept of a response or of a command's output.
	maxOutput = 4 << 20
)

// Runner is safe for concurrent use.
type Runner struct {
	DB  *pgxpool.Pool
	Dir string
}

// Scope is what one account's steps know.
type Scope struct {
	// Vars are the placeholders' values. One that is left out is empty.
	Vars map[string]string
	// Env is the app's whole environment, for commands.
	Env []string
	Jar http.CookieJar
}

func (sc Scope) expand(text string) string {
	return config.Expand(text, func(name string) string { return sc.Vars[name] })
}

// Run takes the steps in turn, up to the first that fails, and returns the last one's value.
func (r *Runner) Run(ctx context.Context, steps config.Steps, sc Scope) (Value, error) {
	var last Value
	for _, step := range steps {
		value, err := r.run(ctx, step, sc)
		value.where, value.Status = step.Where, cmp.Or(value.Status, last.Status)
		if err != nil {
			return Value{Status: value.Status}, fmt.Errorf("%s: %w", step.Where, err)
		}
		last = value
	}
	return last, nil
}

func (r *Runner) run(parent context.Context, step config.Step, sc Scope) (value Value, err error) {
	timeout := cmp.Or(step.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	switch {
	case step.SQL != "":
		value, err = r.query(ctx, step.SQL, sc)
	case step.HTTP != "":
		value, err = request(ctx, step, sc)
	default:
		value, err = r.command(ctx, step.Run, sc)
	}
	switch {
	case err == nil:
	case parent.Err() != nil:
		err = parent.Err()
	case ctx.Err() != nil:
		err = fmt.Errorf("not finished after %v, the step's timeout", timeout)
	}
	return value, err
}
