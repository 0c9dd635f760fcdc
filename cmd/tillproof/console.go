package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/tillproof/tillproof/console"
)

func consoleCommand() *cobra.Command {
	var port uint16
	var write bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Serve the operator's web page on this machine",
		Long: `Serve the operator's web page on 127.0.0.1, where anyone who is logged in to this machine
can open it. To serve other machines, mount package console behind the app's own login.`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().Uint16Var(&port, "port", 4280, "the `port` to listen on; 0 picks a free one")
	cmd.Flags().BoolVar(&write, "write", false, "allow replaying, resending and dismissing")
	return operate(cmd, func(ctx context.Context, op *operator, _ []string) error {
		desk, err := op.desk()
		if err != nil {
			return err
		}
		var cfg console.Config
		if write {
			cfg.Authorize = func(*http.Request) console.Access { return console.Write }
		}
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err != nil {
			return fmt.Errorf("%w; choose another --port", err)
		}
		defer listener.Close()
		url := "http://" + listener.Addr().String() + "/"
		err = op.print(map[string]any{"url": url, "write": write}, func(s *sheet) {
			s.line("The console is at %s", url)
			if !write {
				s.line("It is read-only; --write allows changes.")
			}
		})
		if err != nil {
			return err
		}
		server := &http.Server{Handler: console.New(desk, cfg), ReadHeaderTimeout: 10 * time.Second}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
}
