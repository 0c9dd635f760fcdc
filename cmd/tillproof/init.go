package main

import (
	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/scaffold"
)

func initCommand() *cobra.Command {
	var stack string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first tillproof.yaml for the project in this folder",
		Long: `Write a first tillproof.yaml for the project in this folder, and print the lines that
point its Stripe SDK at the simulator. No file is ever overwritten.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return scaffold.Init(".", stack, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&stack, "stack", "", "the project's `framework` or language (default: detected)")
	_ = cmd.RegisterFlagCompletionFunc("stack", cobra.FixedCompletions(scaffold.Stacks(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}
