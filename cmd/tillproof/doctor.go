package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/triage"
)

func doctorCommand() *cobra.Command {
	var endpoint string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the schema, the workers, the Stripe key and the webhook endpoint",
		Long: `Check the schema, the workers, the Stripe key and the webhook endpoint. The exit code is 1
if a check fails.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "the `URL` of the app's webhook (default: whichever fits best)")
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) error {
		desk, err := op.desk()
		if err != nil {
			return err
		}
		findings, err := desk.Doctor(ctx, endpoint)
		if err != nil {
			return err
		}
		err = op.print(findings, func(s *sheet) {
			for _, f := range findings {
				s.row(f.Level, f.Check, f.Message)
			}
		})
		if err == nil && slices.ContainsFunc(findings, func(f triage.Finding) bool { return f.Level == triage.Fail }) {
			return exitCode(1)
		}
		return err
	})
}
