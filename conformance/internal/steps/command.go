package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tillproof/tillproof/internal/app"
)

// command passes placeholders as environment variables, so the shell never parses their values.
func (r *Runner) command(ctx context.Context, script string, sc Scope) (Value, error) {
	env := slices.Clone(sc.Env)
	for name, value := range sc.Vars {
		env = append(env, name+"="+value)
	}
	var stdout, stderr tail
	cmd := app.Command(ctx, script, r.Dir, env)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		said := strings.TrimSpace(string(stdout.kept) + "\n" + string(stderr.kept))
		return Value{}, fmt.Errorf("%s ended with %w: %q", excerpt(script), err, said[max(0, len(said)-600):])
	}
	if stdout.cut {
		return Value{unreadable: "more than 4 MiB"}, nil
	}
	return Value{output: string(stdout.kept)}, nil
}

// tail keeps the end of a command's output, which is where it says what went wrong.
type tail struct {
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > maxOutput {
		t.kept, t.cut = t.kept[len(t.kept)-maxOutput/2:], true
	}
	return len(p), nil
}
