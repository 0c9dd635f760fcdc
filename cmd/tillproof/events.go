package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

func eventsCommand() *cobra.Command {
	var f triage.EventFilter
	var state string
	cmd := &cobra.Command{
		Use:   "events [ID]",
		Short: "List stored events, or those of one customer or object",
		Example: `  tillproof events --state parked
  tillproof events cus_123 --type 'invoice.*' --since 7d
  tillproof events show evt_123`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Type, "type", "", "only this `type`, in which * stands for any text")
	flags.StringVar(&state, "state", "", "only those in this `state`: settled, pending or parked")
	flags.Var(moment{&f.Since}, "since", "only those received since a date, a time or an age such as 36h")
	flags.Var(moment{&f.Until}, "until", "only those received before then")
	flags.StringVar(&f.After, "after", "", "continue a list after this `event`")
	flags.IntVar(&f.Limit, "limit", triage.DefaultLimit, "list at most `n`, newest first")
	cmd.AddCommand(showEventCommand())
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		f.ID, f.State = strings.TrimSpace(strings.Join(args, "")), triage.State(strings.ToLower(state))
		desk := op.store.Triage()
		events, err := desk.Events(ctx, f)
		// An empty list must not hide a mistyped id.
		if id := cmp.Or(f.After, f.ID); err == nil && len(events) == 0 && id != "" {
			_, err = desk.Why(ctx, id)
		}
		if err != nil {
			return err
		}
		return op.print(append([]triage.Event{}, events...), func(s *sheet) {
			if len(events) == 0 {
				s.line("No stored event matches.")
				return
			}
			s.row("RECEIVED (UTC)", "EVENT", "TYPE", "STATE", "CUSTOMER", "OBJECT")
			for _, e := range events {
				s.row(human.Time(e.Received), e.ID, e.Type, e.State, cmp.Or(e.Customer, "-"), e.Object)
			}
			if len(events) == cmp.Or(f.Limit, triage.DefaultLimit) {
				s.line("For more, add --after %s", events[len(events)-1].ID)
			}
		})
	})
}

func showEventCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show EVENT",
		Short: "Show an event with its payload",
		Args:  cobra.ExactArgs(1),
	}
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		e, err := op.store.Triage().Event(ctx, args[0])
		if err != nil {
			return err
		}
		return op.print(e, func(s *sheet) {
			s.line("%s (%s) is %s. It was received at %s UTC.", e.ID, e.Type, e.State, human.Time(e.Received))
			s.work(e.Work)
			s.row()
			s.block(cmp.Or(e.Indented(), "Its payload was erased."))
		})
	})
}
