package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/tillproof/tillproof/internal/shell"
)

const (
	usualWidth = 100
	// minWidth is the least room that a wrapped column gets, however narrow the terminal.
	minWidth = 24
)

var (
	bold    = lipgloss.NewStyle().Bold(true)
	faint   = lipgloss.NewStyle().Faint(true)
	faulted = lipgloss.NewStyle().Foreground(lipgloss.Magenta)
	styles  = map[Verdict]lipgloss.Style{
		Pass:    bold.Foreground(lipgloss.Green),
		Fail:    bold.Foreground(lipgloss.Red),
		Skipped: bold.Foreground(lipgloss.Yellow),
	}
)

// terminalWidth is zero unless w is a terminal that understands escape codes.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	lipgloss.EnableLegacyWindowsANSI(f)
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return usualWidth
}

// A page is text being laid out.
type page struct {
	strings.Builder
	width int
	color bool
}

// WriteText writes the verdicts, the story of each failure and a summary.
func (r *Report) WriteText(w io.Writer) error {
	p := page{width: usualWidth}
	if width := terminalWidth(w); width > 0 {
		p.width, p.color = min(width, 120), os.Getenv("NO_COLOR") == ""
	}
	idWidth := 0
	for _, c := range r.Checks {
		idWidth = max(idWidth, len(c.ID))
	}
	firstToSay := map[string]string{} // one mistake in the set-up can leave every check unproven
	for _, c := range r.Checks {
		line := verdictLine(c)
		if id, said := firstToSay[line]; !said {
			firstToSay[line] = c.ID
		} else if c.Verdict == Skipped && len(line) > p.width-idWidth-10 {
			line = "as for " + id
		}
		p.hang(p.paint(styles[c.Verdict], pad(label(c.Verdict), 8))+pad(c.ID, idWidth+2), line)
	}
	for _, c := range r.Checks {
		if c.Failure != nil {
			p.WriteString("\n")
			p.hang(p.paint(styles[Fail], "FAIL ")+p.paint(bold, c.ID+": "), oneLine(c.Failure.Trial))
			p.WriteString("\n")
			p.failure(c)
		}
	}
	fmt.Fprintf(&p, "\n%s %s\n", p.paint(bold, tally(r)), p.paint(faint, "("+effort(r)+")"))
	for _, line := range objections(r) {
		p.WriteString(line + "\n")
	}
	if r.count(Fail) > 0 {
		p.WriteString(p.paint(faint, seedCaveat) + "\n")
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// Explain tells all that is known of one check, as plain text.
func Explain(c Check) string {
	if c.Failure == nil {
		return verdictLine(c)
	}
	p := page{width: usualWidth}
	p.hang("", verdictLine(c))
	p.hang("Trial: ", oneLine(c.Failure.Trial))
	p.WriteString("\n")
	p.failure(c)
	return p.String() + "\n" + seedCaveat
}

func (p *page) failure(c Check) {
	f := c.Failure
	story := slices.DeleteFunc(slices.Clone(f.Story), routine)
	routeWidth := 0
	for _, step := range story {
		routeWidth = max(routeWidth, lipgloss.Width(route(step)))
	}
	for i, step := range story {
		lead := fmt.Sprintf("%4d. %s", i+1, p.paint(faint, pad(route(step), routeWidth+2)))
		text := oneLine(step.Text)
		if step.Result != "" {
			text += " ⇒ " + oneLine(step.Result)
		}
		p.hang(lead, text)
		if step.Fault != "" {
			p.hang(pad("", lipgloss.Width(lead))+p.paint(faulted, "fault: "), oneLine(step.Fault))
		}
	}
	p.WriteString("\n")
	p.hang(p.paint(styles[Pass], "  Expected  "), oneLine(f.Expected))
	p.hang(p.paint(styles[Fail], "  Found     "), oneLine(f.Found))
	p.hang(p.paint(bold, "  Seen      "), spread(c))
	p.hang(p.paint(bold, "  Usual fix "), oneLine(f.Fix))
	if f.Command != "" { // unwrapped, so that it can be copied
		p.WriteString(p.paint(bold, "  Repeat    ") + shell.Harmless(f.Command) + "\n")
	}
}

func routine(s Step) bool { return s.Detail && s.Fault == "" }

func route(s Step) string {
	if s.To == "" {
		return oneLine(s.From)
	}
	return oneLine(s.From + " → " + s.To)
}

// hang writes text beside lead, and wraps it in that column. It breaks at spaces only,
// so that ids and paths stay whole for copying and searching.
func (p *page) hang(lead, text string) {
	if text == "" {
		return
	}
	indent := lipgloss.Width(lead)
	room, used := max(minWidth, p.width-indent), 0
	p.WriteString(lead)
	for word := range strings.FieldsSeq(text) {
		switch width := lipgloss.Width(word); {
		case used == 0:
			used = width
		case used+1+width > room:
			p.WriteString("\n" + pad("", indent))
			used = width
		default:
			p.WriteString(" ")
			used += 1 + width
		}
		p.WriteString(word)
	}
	p.WriteString("\n")
}

func (p *page) paint(style lipgloss.Style, text string) string {
	if !p.color {
		return text
	}
	return style.Render(text)
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-lipgloss.Width(text)))
}

func oneLine(text string) string { return shell.Harmless(strings.Join(strings.Fields(text), " ")) }
