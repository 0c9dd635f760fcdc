package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

func triageCommands() []*cobra.Command {
	return []*cobra.Command{
		statusCommand(), eventsCommand(), whyCommand(), replayCommand(), dismissCommand(),
		eraseCommand(), doctorCommand(), migrateCommand(), consoleCommand(),
	}
}

// desk returns a desk that asks Stripe if the environment has a key.
func (op *operator) desk() (*triage.Desk, error) {
	desk := op.store.Triage()
	b, err := op.billing()
	if errors.Is(err, errNoStripeKey) {
		return desk, nil
	}
	desk.Stripe = b
	return desk, err
}

// stuck finds the stuck work that id names, of one kind unless that is empty.
func (op *operator) stuck(ctx context.Context, id, kind string) ([]triage.Work, error) {
	desk, err := op.desk()
	if err != nil {
		return nil, err
	}
	return desk.Stuck(ctx, id, kind)
}

func (s *sheet) work(work []triage.Work) {
	if len(work) == 0 {
		return
	}
	s.row()
	s.row("STATE", "KIND", "KEY", "SINCE (UTC)", "ERROR")
	for _, w := range work {
		s.row(w.State, w.Kind, w.Key, human.Time(w.Since), w.Error)
	}
}
