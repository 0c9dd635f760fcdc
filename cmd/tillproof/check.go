package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/conformance"
)

func checkCommand() *cobra.Command {
	var (
		path  string
		opts  conformance.Options
		files reportFiles
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check an app's billing against Stripe's delivery rules",
		Long: `Start the app that tillproof.yaml describes, play Stripe to it, inject faults, and judge
what it stored.

Exit codes:
  0  every check passed, or is excused by skip or known_failing
  1  a check failed, or one under known_failing now passes
  2  a check is unproven and not under skip
  3  the suite could not run`,
		Example: `  tillproof check
  tillproof check --only duplicate-delivery,refunds --seed 7 --html report.html
  tillproof check --explore 60s`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("check takes no arguments; name a config with -c, and checks with --only ID,ID")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch given := cmd.Flags().Changed; {
			case given("only") && len(opts.Only) == 0:
				return errors.New("--only names no check")
			case given("explore") && opts.Explore <= 0:
				return errors.New("--explore needs a time above zero, such as 60s")
			case given("replay") && opts.Replay == "":
				return errors.New("--replay names no file")
			case !given("seed"):
				opts.Seed = 1 + rand.Uint64N(999_999)
			}
			cfg, err := conformance.Load(path)
			if err != nil {
				return err
			}
			if err := files.verify(path, opts.Replay); err != nil {
				return err
			}
			if opts.Replay == "" {
				cmd.PrintErrf("Checking with --seed %d\n", opts.Seed)
			}
			report, err := runSuite(cmd, cfg, opts)
			if err != nil {
				return err
			}
			if err := files.write(report, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil {
				return err
			}
			return exitCode(report.ExitCode())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&path, "config", "c", conformance.DefaultPath, "the config `file`")
	flags.StringSliceVar(&opts.Only, "only", nil, "judge only the checks with these `ids`, separated by commas")
	flags.Uint64Var(&opts.Seed, "seed", 0, "the `number` that fixes the suite's schedule (default: random)")
	flags.StringVar(&files.json, "json", "", "write a JSON report to this `file`, or to standard output for -")
	flags.StringVar(&files.junit, "junit", "", "write a JUnit report to this `file`")
	flags.StringVar(&files.html, "html", "", "write a page with a diagram of each failure to this `file`")
	flags.DurationVar(&opts.Explore, "explore", 0, "run random stories for this `time`, such as 60s, in place of the checks")
	flags.StringVar(&opts.Replay, "replay", "", "run the story that --explore saved in this `file`")
	flags.BoolVar(&opts.AllowRemote, "allow-remote", false, "permit an app or database that is not on loopback")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")            // the flag exists
	_ = cmd.RegisterFlagCompletionFunc("only", completeCheckIDs) // so does this one
	return cmd
}

// runSuite runs with progress on standard error.
func runSuite(cmd *cobra.Command, cfg *conformance.Config, opts conformance.Options) (*conformance.Report, error) {
	// A reader that leaves early, such as head, would otherwise end the process before its clean-up.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	opts.Progress = cmd.ErrOrStderr()
	return conformance.Run(cmd.Context(), cfg, opts)
}

func completeCheckIDs(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	var choices []string
	for _, id := range conformance.CheckIDs() {
		if strings.HasPrefix(earlier+id, typed) {
			choices = append(choices, earlier+id)
		}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
