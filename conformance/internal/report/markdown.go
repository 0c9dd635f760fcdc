package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$@#:!]")

// WriteMarkdown writes a job summary for GitHub Actions.
func (r *Report) WriteMarkdown(w io.Writer) error {
	icons := map[Verdict]string{Pass: "✅", Fail: "❌", Skipped: "⚠️"}
	var b strings.Builder
	fmt.Fprintf(&b, "\n## tillproof: %s\n\n%s\n\n| Verdict | Check | Reason |\n|---|---|---|\n", tally(r), effort(r))
	for _, c := range r.Checks {
		fmt.Fprintf(&b, "| %s&nbsp;%s | `%s` | %s |\n", icons[c.Verdict], label(c.Verdict), c.ID, markup.ReplaceAllString(verdictLine(c), `\$0`))
	}
	for _, c := range r.Checks {
		if c.Failure != nil {
			// Nothing in an indented block can end it, as backticks could end a fenced one.
			fmt.Fprintf(&b, "\n### `%s`\n\n    %s\n", c.ID, strings.ReplaceAll(Explain(c), "\n", "\n    "))
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
