package report

import (
	"encoding/json"
	"io"
)

// WriteJSON writes the report with its exit code and duration.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		ExitCode int     `json:"exit_code"`
		Seconds  float64 `json:"seconds"`
		*Report
	}{r.ExitCode(), float64(r.Duration.Milliseconds()) / 1000, r})
}
