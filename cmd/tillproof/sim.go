package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/internal/shell"
)

func simCommand() *cobra.Command {
	var (
		path string
		port uint16
		opts conformance.ServeOptions
	)
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run a simulated Stripe for local work",
		Long: `Serve Stripe's API, a Checkout page and a dashboard on this machine, and forward signed
webhooks to an app. The dashboard renews, fails, refunds, disputes, cancels and resends.

With app.start in the config, it also runs the app, on a throwaway database. With app.url or
--forward it only forwards, and --forward needs no config. Ctrl-C ends it and forgets everything.`,
		Example: `  tillproof sim
  tillproof sim --forward http://localhost:3000/stripe/webhook`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var cfg *conformance.Config
			if _, absent := os.Stat(path); absent == nil || opts.Forward == "" || cmd.Flags().Changed("config") {
				if cfg, err = conformance.Load(path); err != nil {
					return err
				}
			}
			if cmd.Flags().Changed("port") {
				opts.Listen = fmt.Sprintf("127.0.0.1:%d", port)
			}
			// The clean-up must run even if whatever reads our output has left.
			brokenPipe := make(chan os.Signal, 1)
			signal.Notify(brokenPipe, syscall.SIGPIPE)
			defer signal.Stop(brokenPipe)

			opts.Log = cmd.ErrOrStderr()
			opts.Ready = func(at conformance.Served) { fmt.Fprint(cmd.OutOrStdout(), shell.Harmless(directions(at))) }
			return conformance.Serve(cmd.Context(), cfg, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&path, "config", "c", conformance.DefaultPath, "the config `file`")
	flags.StringVar(&opts.Forward, "forward", "", "send webhooks to this `URL` of a running app, and start none")
	flags.Uint16Var(&port, "port", 0, "the simulator's `port`; 0 picks a free one (default: stripe.listen, else 12111)")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml") // the flag exists
	return cmd
}

func directions(at conformance.Served) string {
	text := fmt.Sprintf("\nDashboard  %s/\nWebhooks   %s\n", at.Simulator, at.Webhook)
	if at.App != "" {
		text += fmt.Sprintf("App        %s/\nDatabase   %s\n", at.App, at.Database)
	} else {
		text += fmt.Sprintf("\nStart the app with:\n  STRIPE_API_BASE=%s\n  STRIPE_SECRET_KEY=%s\n  STRIPE_WEBHOOK_SECRET=%s\n",
			shell.Join(at.Simulator), shell.Join(at.SecretKey), shell.Join(at.WebhookSecret))
	}
	return text + "\nCtrl-C ends it.\n\n"
}
