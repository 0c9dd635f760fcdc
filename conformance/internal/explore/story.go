// Package explore makes up stories, plays them, and shrinks those that fail.
package explore

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// Limits of a saved story, far above what is generated.
const (
	maxAccounts = 26
	maxMoves    = 1000
	maxFile     = 1 << 20
)

// A Story is a list of moves. A move that makes no sense where it stands does
// nothing, so any part of a story is a story too.
type Story struct {
	Moves []Move `json:"moves"`
}

// A Move is something that a buyer or Stripe does.
type Move struct {
	Account int    `json:"account,omitempty"`
	Do      string `json:"do"`
	// How picks a variant of the move, and N is its number: a percentage, a count, a plan or the seed of an order.
	How string `json:"how,omitempty"`
	N   int    `json:"n,omitempty"`

	// Event is the type of the event to deliver.
	Event string `json:"event,omitempty"`
	// Fault hits the app's At-th call for that event, before it is sent or After it is done.
	Fault string `json:"fault,omitempty"`
	At    int    `json:"at,omitempty"`
	After bool   `json:"after,omitempty"`
	// Remote puts the fault at the first call under `remote`, in place of At.
	Remote bool `json:"remote,omitempty"`
	// Over is how many of the following moves happen during a hold or a freeze.
	Over int `json:"over,omitempty"`
}

// Load reads a saved story.
func Load(path string) (Story, error) {
	var s Story
	file, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return s, err
	}
	if len(data) > maxFile {
		return s, fmt.Errorf("%s: a story is at most 1 MiB", path)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return s, fmt.Errorf("%s is not a story in UTF-8 JSON: %w", path, err)
	}
	if len(s.Moves) == 0 || len(s.Moves) > maxMoves {
		return s, fmt.Errorf("%s: a story has 1 to %d moves, and this has %d", path, maxMoves, len(s.Moves))
	}
	for i, m := range s.Moves {
		if err := m.check(); err != nil {
			return s, fmt.Errorf("%s: move %d: %w", path, i+1, err)
		}
	}
	return s, nil
}

func (m Move) check() error {
	kind, known := kinds[m.Do]
	_, knownFault := faults[m.Fault]
	switch {
	case !known:
		return fmt.Errorf("there is no move %q", m.Do)
	case m.How != "" && !slices.Contains(kind.variants, m.How):
		return fmt.Errorf("%s has no variant %q, only %q", m.Do, m.How, kind.variants)
	case !knownFault && m.Fault != "" && m.Fault != hold && m.Fault != freeze:
		return fmt.Errorf("there is no fault %q", m.Fault)
	case m.Remote && m.Fault != "cut" && m.Fault != "kill":
		return errors.New("only a cut or a kill can be remote")
	case m.Account < 0 || m.Account >= maxAccounts || m.N < 0 || m.N > 1000 || m.At < 0 || m.Over < 0:
		return fmt.Errorf("a number is out of range: account is 0 to %d, n is 0 to 1000, and none is negative", maxAccounts-1)
	}
	return nil
}

// Save writes the story, one move to a line.
func (s Story) Save(path string) error {
	var lines [][]byte
	for _, m := range s.Moves {
		line, err := json.Marshal(m)
		if err != nil {
			return err
		}
		lines = append(lines, line)
	}
	return os.WriteFile(path, fmt.Appendf(nil, "{\"moves\": [\n  %s\n]}\n", bytes.Join(lines, []byte(",\n  "))), 0o666)
}
