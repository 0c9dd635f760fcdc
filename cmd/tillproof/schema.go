package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/conformance"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of tillproof.yaml, for editors",
		Example: "  tillproof schema > tillproof.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), conformance.Schema())
			return err
		},
	}
}
