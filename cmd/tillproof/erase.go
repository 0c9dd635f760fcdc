package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
)

func eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase CUSTOMER",
		Short: "Erase the stored payloads of a customer, or of a guest's Checkout Session",
		Long: `Erase the event payloads and message bodies of a customer (cus_…) or of a guest's Checkout
Session (cs_…), for good. Ids, keys and grants stay, so nothing is granted again. The exit
code is 1 if unsettled work still needs some of them.`,
		Args: cobra.ExactArgs(1),
	}
	return operate(cmd, func(ctx context.Context, op *operator, args []string) error {
		e, err := op.store.Triage().Erase(ctx, args[0])
		if err != nil {
			return err
		}
		err = op.print(e, func(s *sheet) {
			s.line("Erased the contents of %s and %s.", human.Count(e.Events, "event"), human.Count(e.Messages, "message"))
			if e.Kept > 0 {
				s.line("Kept %d that unsettled work needs. Replay or dismiss it, then erase again.", e.Kept)
			}
		})
		if err == nil && e.Kept > 0 {
			return exitCode(1)
		}
		return err
	})
}
