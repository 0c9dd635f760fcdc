// Package conformance proves whether an app's billing survives Stripe's delivery rules.
//
// It plays Stripe, sits between the app and its PostgreSQL, and starts, freezes and kills the app,
// which may be in any language. A tillproof.yaml says how to start, drive and observe it.
// [Test] runs the suite from go test; [Load] and [Run] are what `tillproof check` calls.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/checks"
	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/internal/shell"
)

// DefaultPath is the config that `tillproof check` reads unless told another.
const DefaultPath = "tillproof.yaml"

// exploreID is the check that Explore and Replay report.
const exploreID = "explore"

type (
	// Config is a valid tillproof.yaml with its defaults filled in.
	Config = config.Config
	// Report is the outcome of a run. It has an ExitCode, and writes itself
	// with WriteText, WriteJSON, WriteJUnit, WriteMarkdown and WriteHTML.
	Report = report.Report
	// Check is the outcome of one check.
	Check = report.Check
	// Failure explains the shortest failing trial of a check.
	Failure = report.Failure
	// Step is one line of a failure's story.
	Step = report.Step
	// Verdict is the judgement on one check.
	Verdict = report.Verdict
)

// The verdicts. Skipped means unproven, and never counts as a pass.
const (
	Pass    = report.Pass
	Fail    = report.Fail
	Skipped = report.Skipped
)

// Options adjusts a run. The zero value runs every check, silently, with seed 0.
type Options struct {
	// Only names the checks to judge. Their controls still run.
	Only []string
	// Seed fixes the suite's schedule, though not the app's own threads.
	Seed uint64
	// AllowRemote permits an app or a database that is not on loopback.
	AllowRemote bool
	// Explore runs random stories for this long in place of the checks. The report then has
	// one check, "explore", and a failing story is saved beside the config.
	Explore time.Duration
	// Replay runs the story that Explore saved in this file, in place of the checks.
	Replay string
	// Progress, if set, is told how far the run has come: live on a terminal, else in plain lines.
	Progress io.Writer
}

// CheckIDs names every check, in the order of reports.
func CheckIDs() []string { return slices.Clone(config.CheckIDs) }

// Schema is the JSON Schema of tillproof.yaml.
func Schema() string { return config.Schema }

// Load reads a tillproof.yaml. Its error names the file, line and cause of each problem.
func Load(path string) (*Config, error) { return config.Load(path) }

// Run checks the app. An error means that the suite could not run; what it found is in the report.
// When Run returns, also after ctx has ended, all that it started has stopped.
func Run(ctx context.Context, cfg *Config, opts Options) (*Report, error) {
	only, err := opts.selection()
	if err != nil {
		return nil, err
	}
	progress := func(report.Progress) {}
	if opts.Progress != nil {
		meter := report.NewMeter(opts.Progress)
		defer meter.Stop()
		progress = meter.Update
	}
	r, err := checks.Run(ctx, cfg, checks.Options{
		Only:        only,
		Seed:        opts.Seed,
		AllowRemote: opts.AllowRemote,
		Explore:     opts.Explore,
		Replay:      opts.Replay,
		SaveDir:     filepath.Dir(cfg.Path),
		Progress:    progress,
	})
	if ctx.Err() != nil { // trials that were cut short prove nothing
		return nil, fmt.Errorf("stopped before the end: %w", context.Cause(ctx))
	}
	if err != nil {
		return nil, err
	}
	report.ApplyLists(r, cfg.Skip, cfg.KnownFailing)
	for _, c := range r.Checks {
		if c.Failure != nil {
			c.Failure.Command = opts.command(cfg, c)
		}
	}
	return r, nil
}

// selection checks the options and returns the ids that Only names.
func (o Options) selection() (ids []string, err error) {
	switch {
	case o.Explore < 0:
		return nil, errors.New("the time to explore is negative")
	case o.Explore > 0 && o.Replay != "", len(o.Only) > 0 && (o.Explore > 0 || o.Replay != ""):
		return nil, errors.New("only, explore and replay each choose what runs; give one of them")
	}
	for _, name := range o.Only {
		id, err := config.CheckID(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// command is the command line that repeats a failed check.
func (o Options) command(cfg *Config, c Check) string {
	args := []string{"tillproof", "check"}
	if cfg.Path != DefaultPath {
		args = append(args, "-c", cfg.Path)
	}
	switch {
	case c.ID != exploreID:
		args = append(args, "--only", c.ID)
	case o.Replay != "":
		args = append(args, "--replay", o.Replay)
	case c.Failure.Saved != "":
		args = append(args, "--replay", c.Failure.Saved)
	default:
		args = append(args, "--explore", o.Explore.String())
	}
	if o.AllowRemote {
		args = append(args, "--allow-remote")
	}
	return shell.Join(append(args, "--seed", strconv.FormatUint(o.Seed, 10))...)
}
