package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/tillproof/tillproof/internal/shell"
)

// A sheet lines up rows on a terminal. What it is given stays text.
type sheet struct{ *tabwriter.Writer }

func newSheet(w io.Writer) *sheet { return &sheet{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

// row adds a row of cells. One with no cells ends a table.
func (s *sheet) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = shell.Harmless(oneLine(fmt.Sprint(cell)))
	}
	fmt.Fprintln(s, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
}

func (s *sheet) line(format string, args ...any) { s.row(fmt.Sprintf(format, args...)) }

// block adds text whose lines and indentation matter.
func (s *sheet) block(text string) { fmt.Fprintln(s, shell.Harmless(strings.TrimSpace(text))) }
