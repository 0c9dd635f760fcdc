package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tillproof/tillproof/conformance"
)

// reportFiles are where a run's report goes besides the terminal. "-" is standard output.
type reportFiles struct{ json, junit, html string }

type reportFile struct {
	source, path string
	mode         int
	write        func(*conformance.Report, io.Writer) error
}

func (f reportFiles) list() (files []reportFile) {
	for _, file := range []reportFile{
		{"--json", f.json, os.O_TRUNC, (*conformance.Report).WriteJSON},
		{"--junit", f.junit, os.O_TRUNC, (*conformance.Report).WriteJUnit},
		{"--html", f.html, os.O_TRUNC, (*conformance.Report).WriteHTML},
		{"GITHUB_STEP_SUMMARY", os.Getenv("GITHUB_STEP_SUMMARY"), os.O_APPEND, (*conformance.Report).WriteMarkdown},
	} {
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files
}

// verify finds out before a long run that each report can be written, and that none would
// replace an input or another report. It leaves the files as they were.
func (f reportFiles) verify(inputs ...string) error {
	taken := inputs
	for _, file := range f.list() {
		for _, other := range taken {
			if file.path == other || sameFile(file.path, other) {
				return fmt.Errorf("%s would overwrite %s, which this run also uses", file.source, other)
			}
		}
		taken = append(taken, file.path)
		info, err := os.Stat(file.path)
		// Closing a pipe would tell its reader that the report is over.
		if file.path == "-" || err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			continue
		}
		isNew := errors.Is(err, fs.ErrNotExist)
		probe, err := os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return fmt.Errorf("%s: %w", file.source, err)
		}
		probe.Close()
		if isNew {
			defer os.Remove(file.path)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// write writes every report, also when one cannot be written, and then the text for people.
func (f reportFiles) write(r *conformance.Report, stdout, stderr io.Writer) error {
	var errs []error
	people := stdout
	for _, file := range f.list() {
		if file.path == "-" {
			people, errs = stderr, append(errs, file.write(r, stdout))
		} else if err := file.save(r); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", file.source, err))
		}
	}
	return errors.Join(append(errs, r.WriteText(people))...)
}

func (file reportFile) save(r *conformance.Report) error {
	out, err := os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|file.mode, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(file.write(r, out), out.Close())
}
