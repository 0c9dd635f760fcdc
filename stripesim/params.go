package stripesim

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// params reads a hash of parameters. The first mistake is kept, so that a handler can read all
// that it needs and check once before it changes anything.
type params struct {
	node *node // nil when absent
	name string
	err  **apiError
}

func (p params) ok() bool { return *p.err == nil }

func (p params) fail(err error) {
	if p.ok() {
		errors.As(err, p.err)
	}
}

func (p params) path(key string) string {
	if p.name == "" {
		return key
	}
	return p.name + "[" + key + "]"
}

func (p params) child(key string) *node {
	if p.node == nil {
		return nil
	}
	return p.node.children[key]
}

// given is true even for an empty value, which is how a field is unset.
func (p params) given(key string) bool { return p.child(key) != nil }

func (p params) has(key string) bool {
	n := p.child(key)
	return n != nil && (n.text != "" || n.children != nil)
}

func (p params) nested(key string) bool { return p.given(key) && p.child(key).children != nil }

func (p params) require(keys ...string) {
	for _, key := range keys {
		if !p.has(key) {
			p.fail(missing(p.path(key)))
		}
	}
}

// lacks refuses parameters that would change the outcome in a way that is not simulated.
func (p params) lacks(keys ...string) {
	for _, key := range keys {
		if p.has(key) {
			p.fail(unsupported(p.path(key)))
		}
	}
}

func (p params) hash(key string) params {
	n := p.child(key)
	if n != nil && n.text != "" {
		p.fail(invalid(p.path(key), "Invalid %s: must be a hash or an array.", p.path(key)))
	}
	return params{n, p.path(key), p.err}
}

func (p params) keys() []string {
	if p.node == nil {
		return nil
	}
	// Shorter first, so that indexes sort as numbers.
	return slices.SortedFunc(maps.Keys(p.node.children), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

func (p params) str(key string) string { return p.text(key, "") }

func (p params) text(key, absent string) string {
	n := p.child(key)
	if n == nil {
		return absent
	}
	if n.children != nil {
		p.fail(invalid(p.path(key), "Invalid %s: must be a string.", p.path(key)))
	}
	return n.text
}

// oneOf reads an enum whose default is the first value.
func (p params) oneOf(key string, values ...string) string {
	value := cmp.Or(p.str(key), values[0])
	if !slices.Contains(values, value) {
		p.fail(invalid(p.path(key), "Invalid %s: must be one of %s.", p.path(key), strings.Trim(strings.Join(values, ", "), ", ")))
	}
	return value
}

func (p params) integer(key string, absent, least, most int64) int64 {
	if !p.has(key) {
		return absent
	}
	return p.parseInteger(key, p.str(key), absent, least, most)
}

func (p params) parseInteger(key, text string, absent, least, most int64) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		p.fail(invalid(p.path(key), "Invalid %s: must be an integer from %d to %d.", p.path(key), least, most).coded("parameter_invalid_integer"))
		return absent
	}
	return n
}

// unitAmount reads unit_amount, or its decimal twin if that is a whole number.
func (p params) unitAmount(least int64) int64 {
	const key = "unit_amount_decimal"
	if !p.has(key) {
		p.require("unit_amount")
		return p.integer("unit_amount", 0, least, maxAmount)
	}
	whole, fraction, _ := strings.Cut(p.str(key), ".")
	if strings.Trim(fraction, "0") != "" {
		p.lacks(key)
	}
	return p.parseInteger(key, whole, 0, least, maxAmount)
}

const (
	maxAmount   = 99_999_999
	maxQuantity = 999_999
	maxTime     = 1 << 53
)

func (p params) timestamp(key string, absent int64) int64 { return p.integer(key, absent, 0, maxTime) }

func (p params) flag(key string, absent bool) bool {
	if !p.has(key) {
		return absent
	}
	value, err := strconv.ParseBool(p.str(key))
	if err != nil {
		p.fail(invalid(p.path(key), "Invalid boolean: %s", p.str(key)))
	}
	return value
}

func (p params) strings(key string) []string {
	array := p.hash(key)
	var values []string
	for _, i := range array.keys() {
		values = append(values, array.str(i))
	}
	return values
}

func (p params) hashes(key string) []params {
	array := p.hash(key)
	var values []params
	for _, i := range array.keys() {
		values = append(values, array.hash(i))
	}
	return values
}

// metadata returns a copy of old with the given changes. An empty value removes a key, or all.
func (p params) metadata(old map[string]string) map[string]string {
	if !p.given("metadata") {
		return old
	}
	changes, merged := p.hash("metadata"), map[string]string{}
	if p.has("metadata") {
		maps.Copy(merged, old)
	}
	for _, key := range changes.keys() {
		value := changes.str(key)
		if utf8.RuneCountInString(key) > 40 || utf8.RuneCountInString(value) > 500 {
			p.fail(invalid(changes.path(key), "Metadata keys can have up to 40 characters, and values up to 500."))
		}
		if merged[key] = value; value == "" {
			delete(merged, key)
		}
	}
	if len(merged) > 50 {
		p.fail(invalid(changes.name, "Metadata can have up to 50 keys."))
	}
	return merged
}

// A span is an inclusive range of timestamps.
type span struct{ from, to int64 }

func (s span) holds(t int64) bool { return s.from <= t && t <= s.to }

// span reads a filter that is one timestamp, or a hash of gt, gte, lt and lte.
func (p params) span(key string) span {
	if n := p.child(key); n != nil && n.text != "" {
		t := p.timestamp(key, 0)
		return span{t, t}
	}
	h := p.hash(key)
	bound := func(key string, absent int64) int64 { return h.integer(key, absent, -maxTime, maxTime) }
	return span{max(bound("gt", -1)+1, bound("gte", 0)), min(bound("lt", maxTime)-1, bound("lte", maxTime))}
}
