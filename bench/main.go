// Command bench measures tillproof on a throwaway PostgreSQL.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

type command struct {
	summary string
	run     func(ctx context.Context, args []string) error
}

var commands = map[string]command{
	"speed":   {"compare the runtime with River and with a careful handler", speed},
	"paths":   {"time other loads, drivers and numbers of replicas", paths},
	"churn":   {"compare the rate after ten minutes of load with that on fresh tables", churn},
	"chaos":   {"sell through examples/saas under faults, then compare every account with Stripe", chaos},
	"billing": {"time package billing against a Stripe with live latency and rate limits", timeBilling},
	"serve":   {"run one contender; the other commands call this", serve},
}

func main() {
	if len(os.Args) < 2 || commands[os.Args[1]].run == nil {
		fmt.Fprint(os.Stderr, "usage: go run -C bench . COMMAND [flags]\n\n")
		for _, name := range slices.Sorted(maps.Keys(commands)) {
			fmt.Fprintf(os.Stderr, "  %-8s %s\n", name, commands[name].summary)
		}
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := commands[os.Args[1]].run(ctx, os.Args[2:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// writeJSON saves a result, unless no file was asked for.
func writeJSON(file string, v any) error {
	if file == "" {
		return nil
	}
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}
