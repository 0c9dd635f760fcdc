package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

func runtimePaths() map[string]setup {
	paths := map[string]setup{}
	for name := range contenders {
		paths[name] = setup{contender: name, workload: standardLoad}
	}
	for _, name := range []string{"inline", "inbox", "careful"} {
		vary := func(suffix string, change func(*setup)) {
			set := paths[name]
			change(&set)
			paths[name+"/"+suffix] = set
		}
		vary("hot-customer", func(s *setup) { s.customers = 1 })
		vary("1kB", func(s *setup) { s.eventBytes = 1000 })
		vary("1MB", func(s *setup) { s.eventBytes, s.connections = 1_000_000, 16 })
		vary("1-connection", func(s *setup) { s.connections = 1 })
		vary("2-replicas", func(s *setup) { s.replicas = 2 })
		vary("4-replicas", func(s *setup) { s.replicas = 4 })
	}
	return paths
}

// paths measures the named setups, or all of them.
func paths(ctx context.Context, args []string) error {
	t := newTrial("paths", 1)
	delay := t.flags.Duration("delay", 0, "added to each round trip to the database")
	if err := t.open(ctx, args); err != nil {
		return err
	}
	defer t.Close()

	all := runtimePaths()
	known := slices.Sorted(maps.Keys(all))
	names := t.flags.Args()
	if len(names) == 0 {
		names = known
	}
	var entries []entry
	for _, name := range names {
		set, ok := all[name]
		if !ok {
			return fmt.Errorf("no path is called %q; choose from %v", name, known)
		}
		set.delay = *delay
		entries = append(entries, t.entry(name, set, t.duration))
	}
	if _, err := t.interleave(ctx, t.rounds, entries...); err != nil {
		return err
	}
	return writeJSON(t.file, map[string]any{"series": t.series})
}
