package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
)

func catchUpCommand() *cobra.Command {
	since := time.Now().Add(-72 * time.Hour)
	cmd := &cobra.Command{
		Use:     "catchup",
		Short:   "Queue the events that never reached the endpoint",
		Long:    "Catchup lists Stripe's events and queues those that the app has not seen. The app's workers apply them.",
		Example: "  tillproof catchup --since 7d",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().Var(moment{&since}, "since", "a date, a time or an age; Stripe lists 30 days")
	cmd.Flags().Lookup("since").DefValue = "3d"
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) error {
		b, err := op.billing()
		if err != nil {
			return err
		}
		r, err := b.CatchUp(ctx, since)
		if err != nil {
			return err
		}
		return op.print(r, func(s *sheet) {
			s.line("Queued %d of %s, in %s.", r.Queued, human.Count(r.Listed, "event"), human.Count(r.Reads, "Stripe read"))
			if r.Truncated {
				s.line("Stripe lists only the last 30 days. Run `tillproof audit` for what is older.")
			}
		})
	})
}
