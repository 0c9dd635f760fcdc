package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/tabindent"
)

const (
	maxFileSize = 1 << 20
	maxProblems = 20
)

// Load reads a config. Its error has a line for each problem: file, line, key and cause.
func Load(path string) (*Config, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, lines: map[string]int{}}
	c := &Config{Path: path, Dir: dir}
	if root := r.parse(text); root != nil {
		r.decode(root, "", reflect.ValueOf(c).Elem(), "")
	}
	// A misspelt key would otherwise be reported again as a missing one.
	if len(r.problems) == 0 {
		r.complete(c)
	}
	if len(r.problems) > 0 {
		return nil, r.err()
	}
	return c, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: no such file; `tillproof init` writes one, and -c names another", path)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than 1 MiB, the limit for a config", path)
	}
	return text, err
}

// A reader collects the problems of one file.
type reader struct {
	path     string
	lines    map[string]int // by key, such as "catalog[0].price"
	nodes    int            // visited so far
	problems []problem
}

type problem struct {
	line int
	text string
}

// line finds a key or, if it was left out, its nearest parent.
func (r *reader) line(key string) int {
	for key != "" {
		if line, ok := r.lines[key]; ok {
			return line
		}
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return 1
}

func (r *reader) where(key string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", r.path, r.line(key), key), ": ")
}

func (r *reader) fail(key, format string, args ...any) {
	r.problems = append(r.problems, problem{r.line(key), r.where(key) + ": " + fmt.Sprintf(format, args...)})
}

func (r *reader) failAt(line int, cause string) {
	r.problems = append(r.problems, problem{line, fmt.Sprintf("%s:%d: %s", r.path, line, cause)})
}

func (r *reader) err() error {
	slices.SortFunc(r.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text))
	})
	var lines []string
	for _, p := range slices.Compact(r.problems) {
		lines = append(lines, p.text)
	}
	if more := len(lines) - maxProblems; more > 0 {
		lines = append(lines[:maxProblems], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(lines, "\n"))
}

// parse returns the file's one document.
func (r *reader) parse(text []byte) *yaml.Node {
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(tabindent.New()))
	var root *yaml.Node
	for err == nil {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil || len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			r.failAt(doc.Line, "a second YAML document starts here; remove the --- line")
			return nil
		}
		root = doc.Content[0]
	}
	switch {
	case !errors.Is(err, io.EOF):
		r.failAt(syntaxProblem(err, text))
		return nil
	case root == nil:
		r.failAt(1, "the file is empty; `tillproof init` writes a first config")
	}
	return root
}

// syntaxProblem adds the likely cause to the parser's words, which speak of YAML's grammar.
func syntaxProblem(err error, text []byte) (line int, cause string) {
	bad, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return 1, err.Error()
	}
	if bad.Stage == yaml.ReaderStage {
		before := text[:min(bad.Mark.Index, len(text))]
		return 1 + bytes.Count(before, []byte("\n")), bad.Message + "; save the file as plain text in UTF-8"
	}
	line, cause = max(1, bad.Mark.Line), "not valid YAML: "+bad.Message
	if start := bad.ContextMark.Line; start > 0 && start != line {
		cause += fmt.Sprintf(" (%s that starts on line %d)", bad.ContextMsg, start)
	}
	// The parser often notices a fault one line late.
	lines := strings.Split(string(text), "\n")
	end := min(line, len(lines))
	source := strings.Join(lines[max(0, end-2):end], "\n")
	switch {
	case strings.Contains(source, "```"):
		cause += "; remove the ``` lines of Markdown"
	case strings.ContainsAny(source, "“”‘’"):
		cause += "; replace the curly quotes with straight ones"
	case strings.Contains(source, noBreakSpace):
		cause += "; " + noBreakAdvice
	case strings.Contains(source, "\t") || strings.Contains(bad.Message, "indentation style"):
		cause += "; indent with spaces, not tabs"
	case strings.Contains(source, "${") || strings.Count(lines[end-1], ": ") > 1:
		cause += `; a value that holds ${…}, a comma or ": " needs quotes around it`
	}
	return line, cause
}
