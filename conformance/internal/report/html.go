package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/tillproof/tillproof/internal/shell"
)

//go:embed report.html
var htmlSource string

var htmlPage = template.Must(template.New("report").Funcs(template.FuncMap{
	"label": label, "tally": tally, "effort": effort, "verdictLine": verdictLine, "objections": objections,
	"spread": spread, "diagram": newDiagram, "line": oneLine, "harmless": shell.Harmless,
	"seedCaveat": func() string { return seedCaveat },
}).Parse(htmlSource))

// WriteHTML writes one page that loads nothing else, with a sequence diagram of each failure.
func (r *Report) WriteHTML(w io.Writer) error { return htmlPage.Execute(w, r) }

// A diagram is laid out on a CSS grid with two columns for each actor, so that an actor's
// lifeline is a grid line and the browser wraps long SQL.
type diagram struct {
	Actors     []string
	Rows       []diagramRow
	HasRoutine bool
}

type diagramRow struct {
	Step
	Number     int    // as in the short story; zero for a routine step
	Shape      string // right, left or note
	Start, End int    // grid lines
}

func newDiagram(story []Step) diagram {
	var d diagram
	for _, step := range story {
		d.Actors = append(d.Actors, step.From, cmp.Or(step.To, step.From))
	}
	order := map[string]int{Buyer: -2, Stripe: -1, Database: 1}
	slices.SortFunc(d.Actors, func(a, b string) int { return cmp.Or(cmp.Compare(order[a], order[b]), cmp.Compare(a, b)) })
	d.Actors = slices.Compact(d.Actors)

	lifeline := func(actor string) int { return 2*slices.Index(d.Actors, actor) + 2 }
	number := 0
	for _, step := range story {
		row := diagramRow{Step: step}
		switch from, to := lifeline(step.From), lifeline(cmp.Or(step.To, step.From)); {
		case from < to:
			row.Shape, row.Start, row.End = "right", from, to
		case from > to:
			row.Shape, row.Start, row.End = "left", to, from
		default:
			row.Shape, row.Start, row.End = "note", from-1, from+1
		}
		if routine(step) {
			d.HasRoutine = true
		} else {
			number++
			row.Number = number
		}
		d.Rows = append(d.Rows, row)
	}
	return d
}
