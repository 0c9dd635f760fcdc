package steps

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Value is what the last step gave. No row, NULL and empty output all read as zero, none or false.
type Value struct {
	// Status is the last HTTP status, also when a step failed.
	Status  int
	FromSQL bool

	where      string
	unreadable string // what came, if it is no observer's answer

	output string // of a request or a command

	columns int
	oid     uint32
	rows    []string // NULL is ""
}

// Text is the first row's value, or the whole output.
func (v Value) Text() string {
	if len(v.rows) > 0 {
		return v.rows[0]
	}
	return strings.TrimSpace(v.output)
}

// Int reads one whole number.
func (v Value) Int() (int64, error) {
	const wanted = "one whole number"
	items, err := v.items(wanted)
	switch {
	case err != nil || len(items) == 0:
		return 0, err
	case len(items) > 1 || len(v.rows) > 1:
		return 0, v.wrong(fmt.Sprintf("%d values", max(len(items), len(v.rows))), wanted+", such as their sum")
	}
	whole, fraction, _ := strings.Cut(plainDigits(items[0]), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	if err != nil || strings.Trim(fraction, "0") != "" {
		return 0, v.wrong(excerpt(items[0]), wanted)
	}
	return n, nil
}

// Bool reads true or false. Several rows may give it, if they agree.
func (v Value) Bool() (bool, error) {
	return agreed(v, "true or false", func(item string) (bool, bool) {
		b, err := strconv.ParseBool(item)
		return b, err == nil
	})
}

// Set reads names, and sorts them.
func (v Value) Set() ([]string, error) {
	const wanted = "lookup keys, as rows, lines or an array"
	items, err := v.items(wanted)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		if strings.ContainsAny(item, ",<\n") || v.oid == pgtype.BoolOID {
			return nil, v.wrong(excerpt(item), wanted)
		}
	}
	slices.Sort(items)
	return slices.Compact(items), nil
}

// Time reads a timestamp, in UTC unless it has a zone, or Unix seconds. The zero time means none.
func (v Value) Time() (time.Time, error) {
	return agreed(v, "a timestamp with its time of day, or Unix seconds (not milliseconds)", parseTime)
}

var unixSeconds = regexp.MustCompile(`^(\d{1,11})(\.\d+)?$`)

func parseTime(text string) (time.Time, bool) {
	if match := unixSeconds.FindStringSubmatch(plainDigits(text)); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64) // eleven digits fit
		if seconds == 0 {
			return time.Time{}, true
		}
		return time.Unix(seconds, 0).UTC(), true
	}
	if text == "-infinity" {
		return time.Time{}, true
	}
	for _, zone := range []string{"Z07:00", "Z07", "Z0700", " Z0700", " UTC", ""} {
		for _, layout := range []string{time.DateTime, "2006-01-02T15:04:05"} {
			if t, err := time.Parse(layout+zone, text); err == nil {
				return t.UTC(), true
			}
		}
	}
	return time.Time{}, false
}

// plainDigits undoes the exponent with which floats are printed.
func plainDigits(text string) string {
	if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return text
}

func agreed[T comparable](v Value, wanted string, parse func(string) (T, bool)) (T, error) {
	var first, zero T
	items, err := v.items(wanted)
	for i, item := range items {
		next, ok := parse(item)
		if !ok {
			return zero, v.wrong(excerpt(item), wanted)
		}
		if i > 0 && next != first {
			return zero, v.wrong(fmt.Sprintf("%d values that differ", len(items)), "one value: "+wanted)
		}
		first = next
	}
	return first, err
}

// items flattens rows, lines and arrays into their values, leaving out the empty ones.
func (v Value) items(wanted string) ([]string, error) {
	switch {
	case v.unreadable != "":
		return nil, v.wrong(v.unreadable, wanted)
	case v.FromSQL && v.columns != 1:
		return nil, v.wrong(fmt.Sprintf("%d columns", v.columns), "one column with "+wanted)
	}
	cells := v.rows
	if output := strings.TrimPrefix(v.output, "\ufeff"); json.Valid([]byte(output)) {
		cells = []string{output}
	} else if !v.FromSQL {
		cells = strings.Split(output, "\n")
	}
	var items []string
	for _, cell := range cells {
		values, ok := v.split(strings.TrimSpace(cell))
		if !ok {
			return nil, v.wrong(excerpt(cell), wanted+", not wrapped in an object")
		}
		items = append(items, values...)
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" }), nil
}

// split takes apart one cell, which may be a PostgreSQL array or JSON, also in a text column.
func (v Value) split(cell string) (values []string, ok bool) {
	isJSON := !v.FromSQL || v.oid == pgtype.JSONOID || v.oid == pgtype.JSONBOID
	if !isJSON && strings.HasPrefix(cell, "{") && !strings.Contains(cell, `":`) {
		var array []pgtype.Text
		err := pgtype.NewMap().Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(cell), &array)
		for _, element := range array {
			values = append(values, element.String)
		}
		return values, err == nil
	}
	if !json.Valid([]byte(cell)) {
		return []string{cell}, true
	}
	var elements []json.RawMessage
	if json.Unmarshal([]byte(cell), &elements) != nil {
		elements = []json.RawMessage{[]byte(cell)}
	}
	for _, element := range elements {
		if element[0] == '{' || element[0] == '[' {
			return nil, false
		}
		var text string
		if json.Unmarshal(element, &text) != nil {
			text = string(element) // a number or a boolean
		}
		values = append(values, text)
	}
	return values, true
}

func (v Value) wrong(came, wanted string) error {
	return fmt.Errorf("%s: gave %s; wanted %s", v.where, came, wanted)
}

// excerpt quotes the start of a text, on one line.
func excerpt(text string) string {
	const limit = 200
	text = strings.Join(strings.Fields(text), " ")
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit]) + "…"
	}
	return "`" + text + "`"
}
