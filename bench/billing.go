package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
)

// A figure is one number that the billing command measured.
type figure struct {
	Case  string  `json:"case"`
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// A billingBench times package billing, with its defaults, against a Stripe that
// has the latency and the limits of the live one.
type billingBench struct {
	*stage
	figures []figure
}

func (b *billingBench) note(which, name string, value float64) {
	b.figures = append(b.figures, figure{which, name, value})
	fmt.Printf("%-44s %-24s %8.4g\n", which, name, value)
}

func timeBilling(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("billing", flag.ExitOnError)
	file := flags.String("json", "", "write the result to this `file`")
	_ = flags.Parse(args) // It exits on an error.

	b := &billingBench{}
	parts := map[string]func(context.Context) error{"signup": b.signups, "renewals": b.renewalDays, "adoption": b.adoptions}
	names := flags.Args()
	if len(names) == 0 {
		names = []string{"signup", "renewals", "adoption"}
	}
	if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 {
		return fmt.Errorf("no part is called %q; choose from signup, renewals and adoption", names[i])
	}
	if b.stage, err = openStage(ctx); err != nil {
		return err
	}
	defer b.Close()
	for _, name := range names {
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return writeJSON(*file, map[string]any{"figures": b.figures})
}
