package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/internal/human"
)

func auditCommand() *cobra.Command {
	var opts billing.AuditOptions
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List what differs between Stripe and what was last applied",
		Long: `Audit reads Stripe's objects, so it also finds what no event reported.

It exits with 1 if a difference is left that it has not queued a repair for, and
with 2 if the budget ran out first.`,
		Example: "  tillproof audit\n  tillproof audit --repair",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Repair, "repair", false, "queue the fixes for the app's workers")
	flags.IntVar(&opts.Budget, "budget", 2000, "the most Stripe reads to make")
	flags.BoolVar(&opts.Entitlements, "entitlements", false, "compare entitlements too, at one read for each customer")
	flags.BoolVar(&opts.NotOurs, "not-ours", false, "also list what the app said was not its own, to ask it again")
	flags.IntVar(&opts.MaxRevocations, "max-revocations", 0, "how many fixes may take something away (default: ten, or a tenth)")
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) error {
		b, err := op.billing()
		if err != nil {
			return err
		}
		say := progress(cmd)
		opts.Progress = func(reads int) { say("%s so far", human.Count(reads, "read")) }
		r, err := b.Audit(ctx, opts)
		if err != nil && !errors.Is(err, billing.ErrMassRevocation) {
			return err
		}
		if err := op.print(r, func(s *sheet) { describeAudit(s, r) }); err != nil {
			return err
		}
		switch {
		case err != nil:
			return fmt.Errorf("%w, then allow them with --max-revocations", err)
		case len(r.Differences) > r.Queued:
			return exitCode(1)
		case !r.Complete:
			return exitCode(2)
		}
		return nil
	})
}

func describeAudit(s *sheet, r billing.AuditReport) {
	if len(r.Differences) > 0 {
		s.row("ID", "PROBLEM", "ACCOUNT", "APPLIED", "AT STRIPE")
		for _, d := range r.Differences {
			s.row(d.ID, d.Problem, d.Account, d.Ours, d.Stripe)
		}
		s.row()
	}
	s.line("Compared %s and %s in %s: %s, %d queued for repair.", human.Count(r.Payments, "payment"),
		human.Count(r.Customers, "customer"), human.Count(r.Reads, "Stripe read"), human.Count(len(r.Differences), "difference"), r.Queued)
	if !r.Complete {
		s.line("The budget ran out before everything was compared. Raise it with --budget.")
	}
}
