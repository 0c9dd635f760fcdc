package main

import (
	"fmt"
	"slices"
)

func medianOf[T any](values []T, of func(T) float64) float64 {
	numbers := make([]float64, len(values))
	for i, v := range values {
		numbers[i] = of(v)
	}
	slices.Sort(numbers)
	return (numbers[len(numbers)/2] + numbers[(len(numbers)-1)/2]) / 2
}

func acks(m measurement) float64    { return m.Acks }
func effects(m measurement) float64 { return m.Effects }
func p50(m measurement) float64     { return m.P50 }

// A series is the runs of one setup.
type series struct {
	Name    string        `json:"name"`
	DelayMS int64         `json:"delay_ms"`
	Runs    []measurement `json:"runs"`
}

func printHeading() {
	fmt.Printf("%-28s %6s %8s %10s %8s %8s %10s %10s %8s\n",
		"median", "delay", "acks/s", "effects/s", "p50 ms", "p99 ms", "server µs", "db µs", "peak MB")
}

func (s series) print() {
	fmt.Printf("%-28s %3d ms %8.0f %10.0f %8.2f %8.1f %10.0f %10.0f %8.0f\n", s.Name, s.DelayMS,
		medianOf(s.Runs, acks), medianOf(s.Runs, effects), medianOf(s.Runs, p50),
		medianOf(s.Runs, func(m measurement) float64 { return m.P99 }),
		medianOf(s.Runs, func(m measurement) float64 { return m.ServerCPU }),
		medianOf(s.Runs, func(m measurement) float64 { return m.DatabaseCPU }),
		medianOf(s.Runs, func(m measurement) float64 { return m.PeakMB }))
}

// pairRatio is the median, over pairs, of one's figure divided by the other's.
func pairRatio(one, other series, of func(measurement) float64) float64 {
	ratios := make([]float64, len(one.Runs))
	for i := range ratios {
		ratios[i] = of(one.Runs[i]) / of(other.Runs[i])
	}
	return medianOf(ratios, func(r float64) float64 { return r })
}
