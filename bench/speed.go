package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"time"
)

// A trial is how long, and how often, each setup is measured.
type trial struct {
	*stage
	flags    *flag.FlagSet
	rounds   int
	duration time.Duration
	file     string
	series   []series
}

func newTrial(name string, rounds int) *trial {
	t := &trial{flags: flag.NewFlagSet(name, flag.ExitOnError)}
	t.flags.IntVar(&t.rounds, "rounds", rounds, "runs of each setup")
	t.flags.DurationVar(&t.duration, "duration", 3*time.Second, "load in each run")
	t.flags.StringVar(&t.file, "json", "", "write the results to this `file`")
	return t
}

func (t *trial) open(ctx context.Context, args []string) (err error) {
	_ = t.flags.Parse(args) // It exits on an error.
	if t.rounds < 1 || t.duration <= 0 {
		return errors.New("--rounds and --duration must be positive")
	}
	if t.stage, err = openStage(ctx); err == nil {
		printHeading()
	}
	return err
}

// An entry is a named way to get a measurement.
type entry struct {
	name    string
	delay   time.Duration
	measure func(context.Context) (measurement, error)
}

func (t *trial) entry(name string, set setup, d time.Duration) entry {
	return entry{name, set.delay, func(ctx context.Context) (measurement, error) { return t.once(ctx, set, d) }}
}

// interleave measures each entry once a round, turning the order round each time,
// so that a drift in the machine's speed falls on all alike.
func (t *trial) interleave(ctx context.Context, rounds int, entries ...entry) ([]series, error) {
	results := make([]series, len(entries))
	for round := range rounds {
		order := slices.All(entries)
		if round%2 == 1 {
			order = slices.Backward(entries)
		}
		for i, e := range order {
			m, err := e.measure(ctx)
			if err != nil {
				return nil, err
			}
			results[i] = series{e.name, e.delay.Milliseconds(), append(results[i].Runs, m)}
		}
	}
	for _, s := range results {
		s.print()
	}
	t.series = append(t.series, results...)
	return results, nil
}

type ratio struct {
	Figure  string  `json:"figure"`
	DelayMS int64   `json:"delay_ms"`
	Ratio   float64 `json:"ratio"`
	Target  float64 `json:"target"`
}

func printRatios(ratios []ratio) {
	fmt.Println()
	for _, r := range ratios {
		verdict := "met"
		if r.Ratio < r.Target {
			verdict = "MISSED"
		}
		fmt.Printf("%-28s %3d ms %7.2fx   target %gx %s\n", r.Figure, r.DelayMS, r.Ratio, r.Target, verdict)
	}
}

// speed compares tillproof with its peers.
func speed(ctx context.Context, args []string) error {
	t := newTrial("speed", 5)
	if err := t.open(ctx, args); err != nil {
		return err
	}
	defer t.Close()

	var ratios []ratio
	for _, delay := range []time.Duration{0, time.Millisecond} {
		loaded := func(name string) entry {
			return t.entry(name, setup{contender: name, workload: standardLoad, delay: delay}, t.duration)
		}
		single := func(name string) entry {
			load := standardLoad
			load.connections = 1
			return t.entry(name+", one connection", setup{contender: name, workload: load, delay: delay}, t.duration/3)
		}
		s, err := t.interleave(ctx, t.rounds,
			loaded("inbox"), loaded("river"), loaded("inline"), loaded("careful"), single("inline"), single("careful"))
		if err != nil {
			return err
		}
		ms := delay.Milliseconds()
		ratios = append(ratios,
			ratio{"inbox-acks", ms, pairRatio(s[0], s[1], acks), 4},
			ratio{"inbox-effects", ms, pairRatio(s[0], s[1], effects), 4},
			ratio{"inline-effects", ms, pairRatio(s[2], s[3], effects), 2},
			ratio{"inline-p50", ms, pairRatio(s[5], s[4], p50), 1})
		_, err = t.interleave(ctx, 1, loaded("river-sql"), loaded("hand-tuned"), single("hand-tuned"), loaded("ceiling"))
		if err != nil {
			return err
		}
	}
	printRatios(ratios)
	return writeJSON(t.file, map[string]any{"ratios": ratios, "series": t.series})
}
