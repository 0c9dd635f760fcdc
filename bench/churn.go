package main

import (
	"context"
	"fmt"
	"time"
)

// A window is one tenth of the churn.
type window struct {
	measurement
	Stored   int     `json:"stored_events"`
	QueueMB  float64 `json:"queue_mb"` // the table and its indexes
	MemoryMB float64 `json:"memory_mb"`
}

// churn keeps one database and one process under full load, and then compares
// them with fresh ones.
func churn(ctx context.Context, args []string) error {
	t := newTrial("churn", 5)
	length := t.flags.Duration("length", 10*time.Minute, "of the churn")
	path := t.flags.String("path", "inline", "to load, as the command paths names it")
	if err := t.open(ctx, args); err != nil {
		return err
	}
	defer t.Close()
	set, ok := runtimePaths()[*path]
	if !ok {
		return fmt.Errorf("no path is called %q", *path)
	}
	aged, err := t.start(ctx, set)
	if err != nil {
		return err
	}
	defer aged.close()

	windows := make([]window, 10)
	for i := range windows {
		w := &windows[i]
		if w.measurement, err = aged.measure(ctx, *length/10); err != nil {
			return err
		}
		w.MemoryMB = memoryMB(aged.servers[0].cmd.Process.Pid, "VmRSS")
		for c := range aged.sender.credits {
			w.Stored += int(aged.sender.credits[c].Load())
		}
		if err := aged.db.QueryRow(ctx, `select pg_total_relation_size('tillproof.work') / 1e6`).Scan(&w.QueueMB); err != nil {
			return err
		}
		series{Name: fmt.Sprintf("%d rows, queue %.0f MB", w.Stored, w.QueueMB), Runs: []measurement{w.measurement}}.print()
	}

	s, err := t.interleave(ctx, t.rounds,
		entry{name: "after the churn", measure: func(ctx context.Context) (measurement, error) { return aged.measure(ctx, t.duration) }},
		t.entry("fresh tables", set, t.duration))
	if err != nil {
		return err
	}
	ratios := []ratio{
		{"rows-stored", 0, float64(windows[9].Stored) / medianOf(s[1].Runs, func(m measurement) float64 { return float64(m.Events) }), 10},
		{"rate-after-churn", 0, pairRatio(s[0], s[1], effects), 0.8},
	}
	printRatios(ratios)
	return writeJSON(t.file, map[string]any{"ratios": ratios, "windows": windows, "series": t.series})
}
