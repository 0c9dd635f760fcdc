package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/postgres"
)

func migrateCommand() *cobra.Command {
	var printSQL bool
	var from uint16
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the runtime's tables, or print the SQL",
		Example: `  tillproof migrate
  tillproof migrate --print | psql --single-transaction "$DATABASE_URL"`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&printSQL, "print", false, "print the SQL for your own tool, and touch no database")
	cmd.Flags().Uint16Var(&from, "from", 1, "with --print, start at this `version`")
	return operateUnconnected(cmd, func(ctx context.Context, op *operator, _ []string) error {
		migrations := postgres.Migrations()
		switch {
		case from < 1 || int(from) > len(migrations):
			return fmt.Errorf("--from must be between 1 and %d", len(migrations))
		case printSQL:
			return printMigrations(op, migrations[from-1:])
		case cmd.Flags().Changed("from"):
			return errors.New("--from goes with --print; without it, whatever is missing is applied")
		}
		if err := op.connect(ctx); err != nil {
			return err
		}
		if err := op.store.Migrate(ctx); err != nil {
			return err
		}
		return op.print(map[string]int{"version": len(migrations)}, func(s *sheet) {
			s.line("The schema is up to date, at version %d.", len(migrations))
		})
	})
}

func printMigrations(op *operator, migrations []postgres.Migration) error {
	list := make([]map[string]any, len(migrations))
	for i, m := range migrations {
		list[i] = map[string]any{"version": m.Version, "name": m.Name, "sql": m.SQL}
	}
	return op.print(list, func(s *sheet) {
		for _, m := range migrations {
			s.block("-- " + m.Name + "\n\n" + m.SQL)
			s.row()
		}
	})
}
