// Package report holds the outcome of a run and writes it for people and machines.
package report

import "time"

// Verdict is the judgement on one check.
type Verdict string

// Skipped means unproven. It never counts as a pass.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Skipped Verdict = "skipped"
)

// Report is the outcome of one run.
type Report struct {
	Seed     uint64        `json:"seed"`
	Checks   []Check       `json:"checks"`
	Duration time.Duration `json:"-"`
}

// Check is the outcome of one check.
type Check struct {
	ID      string  `json:"id"`
	Verdict Verdict `json:"verdict"`
	// Reason is one sentence: what held, what went wrong, or why it is unproven and what to add.
	Reason string `json:"reason"`
	Trials int    `json:"trials"`
	// Unproven names what a passing check could not exercise, such as a point that never fired.
	Unproven []string `json:"unproven,omitempty"`
	Failure  *Failure `json:"failure,omitempty"`
	// Listed is "skip" or "known_failing" when that list of the config bears on this verdict.
	Listed string `json:"listed,omitempty"`
	// Note is the reason that the list gives.
	Note string `json:"note,omitempty"`
}

// Failure explains the shortest failing trial of a check.
type Failure struct {
	Trial    string `json:"trial"`
	Story    []Step `json:"story"`
	Expected string `json:"expected"`
	Found    string `json:"found"`
	Fix      string `json:"fix"`
	// Failed counts the check's trials that ended wrong.
	Failed int `json:"failed"`
	// Repeated says whether the trial failed again when run alone.
	Repeated bool `json:"repeated"`
	// Saved is the file that holds an explored story, for --replay.
	Saved string `json:"saved,omitempty"`
	// Command runs the check again on the same schedule.
	Command string `json:"command,omitempty"`
}

// The actors of a story. An app process is "app 1", "app 2" and so on.
const (
	Stripe   = "Stripe"
	Database = "database"
	Buyer    = "buyer"
)

// Step is one line of a story: a message between actors or, with no To, something that happens at From.
type Step struct {
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Text is an event type, a request line, SQL or a short sentence.
	Text string `json:"text"`
	// Result is the answer, such as an HTTP status.
	Result string `json:"result,omitempty"`
	// Fault says what the suite injected at this step.
	Fault string `json:"fault,omitempty"`
	// Detail marks routine SQL and Stripe calls, which a diagram shows and a short story leaves out.
	Detail bool `json:"detail,omitempty"`
}

// Progress is how far a run has come.
type Progress struct {
	Stage       string
	Done, Total int
}
