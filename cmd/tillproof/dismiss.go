package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/triage"
)

func dismissCommand() *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "dismiss KEY",
		Short: "Give up one parked item without its effect",
		Args:  cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&kind, "kind", "", "the item's `kind`, if several have that key")
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		if err := op.changeParked(ctx, args[0], kind, op.store.Triage().Dismiss); err != nil {
			return err
		}
		return op.print(map[string]int{"dismissed": 1}, func(s *sheet) { s.line("Dismissed %s.", args[0]) })
	})
}

// changeParked makes a change that cannot be taken back, so key and kind must
// name exactly one item.
func (op *operator) changeParked(ctx context.Context, key, kind string, change func(context.Context, triage.Subject) (bool, error)) error {
	work, err := op.stuck(ctx, key, kind)
	if err != nil {
		return err
	}
	if len(work) > 1 || work[0].Key != strings.TrimSpace(key) {
		choices := make([]string, len(work))
		for i, w := range work {
			choices[i] = w.Key + " --kind " + w.Kind
		}
		return fmt.Errorf("name one item: %s", strings.Join(choices, ", or "))
	}
	changed, err := change(ctx, work[0].Subject())
	if err == nil && !changed {
		return fmt.Errorf("%q is not parked", key)
	}
	return err
}
