package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

func replayCommand() *cobra.Command {
	var all, resend bool
	var kind string
	cmd := &cobra.Command{
		Use:   "replay (ID | --all)",
		Short: "Queue parked work again",
		Long: `Queue again the parked or retrying work of an id, or everything that is parked. The app's
workers then do it. A replay never repeats an effect: a message whose receiver may have
forgotten its key is parked again, unless you name it with --resend.`,
		Args: func(_ *cobra.Command, args []string) error {
			if all && len(args) == 0 || !all && len(args) == 1 {
				return nil
			}
			return errors.New("give one id, or --all for everything that is parked")
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "replay everything that is parked")
	cmd.Flags().BoolVar(&resend, "resend", false, "send one message however old its key is, at the risk of a second effect")
	cmd.Flags().StringVar(&kind, "kind", "", "only work of this `kind`")
	cmd.MarkFlagsMutuallyExclusive("all", "resend")
	cmd.MarkFlagsMutuallyExclusive("all", "kind")

	replay := func(ctx context.Context, op *operator, args []string) (int, error) {
		desk := op.store.Triage()
		switch {
		case all:
			return desk.ReplayAll(ctx)
		case resend:
			return 1, op.changeParked(ctx, args[0], kind, desk.Resend)
		}
		work, err := op.stuck(ctx, args[0], kind)
		if err != nil {
			return 0, err
		}
		subjects := make([]triage.Subject, len(work))
		for i, w := range work {
			subjects[i] = w.Subject()
		}
		return desk.Replay(ctx, subjects...)
	}
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		n, err := replay(ctx, op, args)
		if err != nil {
			return err
		}
		status, err := op.store.Triage().Status(ctx)
		if err != nil {
			return err
		}
		return op.print(map[string]int{"replayed": n, "workers": status.Workers}, func(s *sheet) {
			s.line("Queued %s again.", human.Count(n, "item"))
			if n > 0 && status.Workers == 0 {
				s.line("No worker is alive, so nothing happens until the app calls Run.")
			}
		})
	})
}
