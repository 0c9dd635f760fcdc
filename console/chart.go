package console

import (
	"strconv"
	"time"

	"github.com/tillproof/tillproof/triage"
)

// A span is how far back the charts look.
type span struct {
	Name  string
	step  time.Duration
	steps int
}

var spans = []span{{"hour", time.Minute, 60}, {"day", 15 * time.Minute, 96}, {"week", 2 * time.Hour, 84}}

func spanNamed(name string) span {
	for _, s := range spans {
		if s.Name == name {
			return s
		}
	}
	return spans[1]
}

// A chart is a bar for each sample, in a box 100 high.
type chart struct {
	Title, Peak   string
	Start, Middle time.Time
	Bars          []bar
}

type bar struct {
	triage.Sample
	Label  string
	Height float64
}

func charts(samples []triage.Sample) []chart {
	return []chart{
		plot("Backlog", samples, func(s triage.Sample) (float64, string) { return float64(s.Pending), strconv.Itoa(s.Pending) }),
		plot("Age of the oldest work", samples, func(s triage.Sample) (float64, string) { return float64(s.Oldest), s.Oldest.String() }),
	}
}

func plot(title string, samples []triage.Sample, measure func(triage.Sample) (float64, string)) chart {
	c := chart{Title: title, Start: samples[0].At, Middle: samples[len(samples)/2].At}
	var peak float64
	for _, s := range samples {
		value, label := measure(s)
		if value >= peak {
			peak, c.Peak = value, label
		}
		c.Bars = append(c.Bars, bar{s, label, value})
	}
	for i, b := range c.Bars {
		if b.Height > 0 {
			c.Bars[i].Height = max(100*b.Height/peak, 1.5) // A little must not look like nothing.
		}
	}
	return c
}
