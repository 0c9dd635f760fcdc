package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/internal/human"
)

func importCommand() *cobra.Command {
	var opts billing.ImportOptions
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Record the payments from before the cutover as already granted",
		Long: `Import records the payments that an earlier handler granted, so that a resent event
grants nothing and a later refund takes back its share. It goes on where an
interrupted run stopped, and is harmless twice.`,
		Example: `  tillproof import --before 2026-11-02T09:00:00Z --dry-run
  tillproof import   # up to the app's Config.Since`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.Var(moment{&opts.Before}, "before", "the cutover (default: the app's Config.Since, once the app has run)")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "report, and write nothing")
	flags.BoolVar(&opts.ReversalsIgnored, "reversals-ignored", false, "the earlier handler ignored refunds and disputes: apply them now")
	flags.StringSliceVar(&opts.NotGranted, "not-granted", nil, "payments (cs_…, in_…) that the earlier handler missed: grant them now")
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) error {
		b, err := op.billing()
		if err != nil {
			return err
		}
		say := progress(cmd)
		opts.Progress = func(r billing.ImportReport) {
			say("%s so far, in %s", human.Count(r.Imported+r.InFlight+r.Known, "payment"), human.Count(r.Reads, "read"))
		}
		r, err := b.Import(ctx, opts)
		if err != nil {
			return err
		}
		return op.print(r, func(s *sheet) {
			if opts.DryRun {
				s.line("Dry run: nothing was written.")
			}
			if r.Resumed {
				s.line("Went on from an interrupted import, whose work is not counted here.")
			}
			s.row("Cutover", human.Time(r.Before))
			s.row("Recorded as granted", r.Imported)
			s.row("In flight, to be granted here", r.InFlight)
			s.row("Known already", r.Known)
			s.row("Queued for the app", r.Queued)
			s.row("Customers noted", r.Customers)
			s.row("Stripe reads", r.Reads)
			if len(r.Undelivered) > 0 {
				s.row()
				s.line("Some endpoint has not acknowledged these. Pass any that were never granted to --not-granted:")
			}
			for _, id := range r.Undelivered {
				s.row(id)
			}
		})
	})
}

// progress returns a function that says a line on stderr every few seconds at most.
func progress(cmd *cobra.Command) func(format string, args ...any) {
	last := time.Now()
	return func(format string, args ...any) {
		if time.Since(last) >= 2*time.Second {
			last = time.Now()
			fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", args...)
		}
	}
}
