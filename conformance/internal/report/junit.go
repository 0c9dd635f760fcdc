package report

import (
	"encoding/xml"
	"fmt"
	"io"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Seed     junitSeed   `xml:"properties>property"`
	Cases    []junitCase `xml:"testcase"`
}

type junitSeed struct {
	Name  string `xml:"name,attr"`
	Value uint64 `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each check. A known failure is skipped, since JUnit has no word for it.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{
		Name:  "tillproof",
		Tests: len(r.Checks),
		Time:  fmt.Sprintf("%.3f", r.Duration.Seconds()),
		Seed:  junitSeed{"seed", r.Seed},
	}
	for _, c := range r.Checks {
		test, message := junitCase{Name: c.ID, Class: "tillproof"}, &junitMessage{verdictLine(c), Explain(c)}
		switch {
		case c.ExitCode() == ExitFailed:
			test.Failure = message
			suite.Failures++
		case c.Verdict != Pass:
			test.Skipped = message
			suite.Skipped++
		}
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
