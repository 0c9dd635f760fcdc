package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

func whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why ID",
		Short: "Tell the story of a customer, a payment or any other Stripe id",
		Long: `Tell the story of a Stripe id, or of one of the app's accounts: its events, failed
attempts, grants and messages. With STRIPE_SECRET_KEY set, an id that no stored event
names, such as that of a charge, is looked up at Stripe.`,
		Args: cobra.ExactArgs(1),
	}
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		desk, err := op.desk()
		if err != nil {
			return err
		}
		story, err := desk.Why(ctx, args[0])
		if err != nil {
			return err
		}
		report := struct {
			State triage.State `json:"state"`
			triage.Story
		}{story.State(), story}
		return op.print(report, func(s *sheet) {
			s.line("%s is %s.", story.ID, story.State())
			if len(story.Via) > 0 {
				s.line("Stripe says that it belongs to %s.", strings.Join(story.Via, ", "))
			}
			if story.Truncated {
				s.line("The story is long, so only its newest part is shown.")
			}
			s.work(story.Work)
			s.row()
			s.row("WHEN (UTC)", "WHAT", "ID", "STATE", "DETAIL")
			for _, step := range story.Timeline() {
				s.row(human.Time(step.At), step.What, step.ID, step.State, step.Text)
			}
		})
	})
}
