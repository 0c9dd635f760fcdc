package explore

import (
	"slices"
	"sync"
)

// maxRounds bounds shrinking, since each round waits out the patience given to a failing story.
const maxRounds = 8

// An edit simplifies the move at an index.
type edit struct {
	index int
	to    *Move // nil takes the move out
}

// Shrink returns a shortest story that still fails. The candidates of a round are tried at the same time.
func Shrink(s Story, fails func(Story) bool) Story {
	for range maxRounds {
		edits := s.edits()
		harmless := failing(len(edits), func(i int) bool { return fails(s.apply(edits[i])) })
		if len(harmless) == 0 {
			break
		}
		// Edits that are harmless alone may not be together, so take as many as still fail.
		var chosen []edit
		for _, i := range harmless {
			if !slices.ContainsFunc(chosen, func(e edit) bool { return e.index == edits[i].index }) {
				chosen = append(chosen, edits[i])
			}
		}
		most := 1
		for _, i := range failing(len(chosen)-1, func(i int) bool { return fails(s.apply(chosen[:i+2]...)) }) {
			most = i + 2
		}
		s = s.apply(chosen[:most]...)
	}
	return s
}

// failing lists, in order, the numbers below n for which fails is true.
func failing(n int, fails func(int) bool) (found []int) {
	results := make([]bool, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { results[i] = fails(i) })
	}
	wg.Wait()
	for i, failed := range results {
		if failed {
			found = append(found, i)
		}
	}
	return found
}

// edits go from the end of the story, where a move is least likely to be needed by another.
func (s Story) edits() (edits []edit) {
	for i, m := range slices.Backward(s.Moves) {
		if len(s.Moves) > 1 {
			edits = append(edits, edit{i, nil})
		}
		plain := m
		plain.Fault, plain.At, plain.After, plain.Over, plain.Remote = "", 0, false, 0, false
		if m.Do == "flush" {
			plain.N = 0
		}
		if plain != m {
			edits = append(edits, edit{i, &plain})
		}
	}
	return edits
}

func (s Story) apply(edits ...edit) (edited Story) {
	for i, m := range s.Moves {
		switch at := slices.IndexFunc(edits, func(e edit) bool { return e.index == i }); {
		case at < 0:
			edited.Moves = append(edited.Moves, m)
		case edits[at].to != nil:
			edited.Moves = append(edited.Moves, *edits[at].to)
		}
	}
	return edited
}
