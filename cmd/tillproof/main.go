// Command tillproof checks an app's billing against Stripe's delivery rules,
// simulates Stripe for local work, and operates the tillproof runtime.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/internal/shell"
)

// version is set by the release build.
var version string

func main() { os.Exit(execute()) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tillproof",
		Short: "Prove that one Stripe purchase has one effect, and that it stays right",
		Example: `  tillproof demo    # see the suite catch a naive webhook handler
  tillproof init    # write a tillproof.yaml for the app in this folder
  tillproof check   # check that app`,
		Version:       cmp.Or(version, moduleVersion()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		checkCommand(),
		demoCommand(),
		initCommand(),
		schemaCommand(),
		simCommand(),
		importCommand(),
		catchUpCommand(),
		auditCommand(),
		specimenCommand(),
	)
	root.AddCommand(triageCommands()...)
	return root
}

// An exitCode ends a command that has already said what it found.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitCouldNotRun follows every other error, so that a mistyped flag never looks like a verdict.
const exitCouldNotRun = 3

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// An impatient second Ctrl-C must not cut the clean-up short, unless that is stuck.
	context.AfterFunc(ctx, func() { time.AfterFunc(15*time.Second, stop) })

	err := rootCommand().ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, shell.Harmless(err.Error()))
		return exitCouldNotRun
	}
	return 0
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
