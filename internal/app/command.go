package app

import (
	"cmp"
	"context"
	"io"
)

// A Cmd is a shell script that runs to its end, such as the app's set-up.
// Nothing that it starts outlives it, or its context.
type Cmd struct {
	Stdout, Stderr io.Writer

	ctx         context.Context
	script, dir string
	env         []string
}

// Command prepares script to run through sh in dir, with env as its whole environment.
func Command(ctx context.Context, script, dir string, env []string) *Cmd {
	return &Cmd{Stdout: io.Discard, Stderr: io.Discard, ctx: ctx, script: script, dir: dir, env: env}
}

// Run returns an *exec.ExitError if the script fails, or the context's cause if that ends first.
func (c *Cmd) Run() error {
	if err := context.Cause(c.ctx); err != nil {
		return err
	}
	j, err := startJob(c.script, c.dir, c.env, c.Stdout, c.Stderr)
	if err != nil {
		return err
	}
	select {
	case <-j.exited:
		return j.finish()
	case <-c.ctx.Done():
		return cmp.Or(context.Cause(c.ctx), j.finish())
	}
}

// CombinedOutput runs the script and returns the end of all that it printed.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	var output tail
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return []byte(output.String()), err
}
