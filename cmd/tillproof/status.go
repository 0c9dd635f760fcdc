package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/triage"
)

func statusCommand() *cobra.Command {
	var limit uint16
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the backlog, the workers and what is parked",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().Uint16Var(&limit, "limit", 10, "list at most `n` parked items, oldest first")
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) (err error) {
		var report struct {
			triage.Status
			Work []triage.Work `json:"parked_work,omitempty"`
		}
		desk := op.store.Triage()
		if report.Status, err = desk.Status(ctx); err == nil && limit > 0 {
			report.Work, err = desk.Work(ctx, triage.WorkFilter{Parked: true, Limit: int(limit)})
		}
		if err != nil {
			return err
		}
		return op.print(report, func(s *sheet) {
			for _, f := range report.Findings() {
				s.row(f.Message)
			}
			if report.Silence > 0 {
				s.line("The last new event came by webhook %s ago.", report.Silence)
			} else {
				s.line("No stored event came by webhook.")
			}
			if len(report.Queues) > 0 {
				s.row()
				s.row("KIND", "PENDING", "PARKED", "OLDEST PENDING")
			}
			for _, q := range report.Queues {
				oldest := ""
				if q.Pending > 0 {
					oldest = q.Oldest.String()
				}
				s.row(q.Kind, q.Pending, q.Parked, oldest)
			}
			s.work(report.Work)
			if more := report.Parked - len(report.Work); more > 0 {
				s.line("… and %d more; raise --limit to see them.", more)
			}
		})
	})
}
