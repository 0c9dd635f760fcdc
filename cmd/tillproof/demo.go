package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
	"github.com/tillproof/tillproof/internal/shell"
)

// demoChecks are few, so that the demo is over in seconds.
var demoChecks = []string{"baseline", "signature", "duplicate-delivery", "persistence-failure"}

func demoCommand() *cobra.Command {
	var files reportFiles
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the suite catch a naive webhook handler and pass a sound one",
		Long: `Run a few checks on two apps that are built in: a naive webhook handler, and a sound one.
The exit code is 0 if the first fails and the second passes.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := files.verify(); err != nil {
				return err
			}
			caught, err := demonstrate(cmd, "naive", "1. A naive handler", files)
			if err != nil {
				return err
			}
			passed, err := demonstrate(cmd, "advisory-lock", "2. A sound handler", reportFiles{})
			if err != nil {
				return err
			}
			if !caught || !passed {
				cmd.PrintErrln("The demo did not come out as it should. That is a fault in tillproof.")
				return exitCode(1)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "As expected, the naive handler failed and the sound one passed. That was %d of the %d checks.\n"+
				"To run them all on your own app, start with `tillproof init` in its folder.\n", len(demoChecks), len(conformance.CheckIDs()))
			return nil
		},
	}
	cmd.Flags().StringVar(&files.html, "html", "", "write the naive handler's report as a page to this `file`")
	return cmd
}

// demonstrate checks one specimen, and reports whether it came out as it should.
func demonstrate(cmd *cobra.Command, name, title string, files reportFiles) (bool, error) {
	specimen, _ := specimens.Find(name)
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	dir, err := os.MkdirTemp("", "tillproof-demo-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, conformance.DefaultPath)
	if err := os.WriteFile(path, specimens.Config(name, shell.Join(self, "specimen")), 0o600); err != nil {
		return false, err
	}
	cfg, err := conformance.Load(path)
	if err != nil {
		return false, err
	}
	cfg.Path = conformance.DefaultPath // commands then read as they would in the app's own folder

	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "%s\n%s\n\n", title, specimen.About)
	report, err := runSuite(cmd, cfg, conformance.Options{Only: demoChecks, Seed: 1})
	if err != nil {
		return false, err
	}
	if err := files.write(report, out, cmd.ErrOrStderr()); err != nil {
		return false, err
	}
	fmt.Fprintln(out)
	if specimen.Sound() {
		return report.ExitCode() == 0, nil
	}
	return slices.ContainsFunc(report.Checks, func(c conformance.Check) bool {
		return c.ID == specimen.Check && c.Verdict == conformance.Fail
	}), nil
}

// specimenCommand is how the demo's config starts its apps from this same binary.
func specimenCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "specimen",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			signal.Reset() // an app ends when it is told to
			return specimens.Main(args)
		},
	}
}
