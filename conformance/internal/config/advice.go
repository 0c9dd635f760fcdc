package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A no-break space comes with text copied from a web page, and looks like a plain one.
const (
	noBreakSpace  = "\u00a0"
	noBreakAdvice = "replace the no-break spaces with plain ones"
)

// keyAdvice says what an unknown key of a t was probably meant to be.
func keyAdvice(e entry, t reflect.Type) string {
	name, keys := strings.ToLower(e.name), slices.Sorted(maps.Keys(fields(t)))
	switch {
	case strings.Contains(name, noBreakSpace):
		return noBreakAdvice
	case strings.Contains(name, ":"):
		return "put a space after the colon"
	}
	if key := nearest(name, keys); key != "" {
		return meant(key)
	}
	if t == reflect.TypeFor[Step]() && isNull(e.value) {
		return "a value with a comma needs straight quotes around it"
	}
	top := fields(reflect.TypeFor[Config]())
	if _, ok := top[name]; ok {
		return "it belongs at the top level, with no indent"
	}
	for _, section := range slices.Sorted(maps.Keys(top)) {
		if t := top[section].Type; t.Kind() == reflect.Struct {
			if _, ok := fields(t)[name]; ok {
				return "it belongs under " + section
			}
		}
	}
	return advice(name, keys)
}

// advice names the choice that was probably meant, or else all of them.
func advice(word string, choices []string) string {
	if choice := nearest(word, choices); choice != "" {
		return meant(choice)
	}
	return "choose from " + strings.Join(choices, ", ")
}

func meant(choice string) string { return fmt.Sprintf("did you mean %q?", choice) }

// nearest finds the choice that word misspells, shortens or lengthens, if any.
func nearest(word string, choices []string) string {
	word = strings.ToLower(word)
	if choice := within(min(3, 1+len(word)/5), word, choices); choice != "" {
		return choice
	}
	for _, choice := range choices {
		if len(word) >= 3 && (strings.HasPrefix(choice, word) || strings.HasPrefix(word, choice)) {
			return choice
		}
	}
	return ""
}

// within finds the closest choice that is at most limit edits away.
func within(limit int, word string, choices []string) (best string) {
	for _, choice := range choices {
		if d := distance([]rune(word), []rune(choice)); d <= limit {
			best, limit = choice, d-1
		}
	}
	return best
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range b {
			if a[i] == b[j] {
				row[j+1] = last[j]
				continue
			}
			row[j+1] = 1 + min(last[j], last[j+1], row[j])
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// CheckID returns the id of the check that a user named.
func CheckID(name string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(name))
	if !slices.Contains(CheckIDs, id) {
		return "", fmt.Errorf("unknown check %q; %s", name, advice(id, CheckIDs))
	}
	return id, nil
}
