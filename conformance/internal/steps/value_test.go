package steps

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

// A reading is SQL, or an output after "> ", and what it reads as. An error's text follows "! ".
type readings map[string]string

func testReadings[T any](t *testing.T, read func(Value) (T, error), cases readings) {
	r := newRunner(t)
	must(t, r, scope(), config.Step{SQL: "create type feature as enum ('b', 'a')"})
	for source, want := range cases {
		step := config.Step{SQL: source}
		output, isOutput := strings.CutPrefix(source, "> ")
		if isOutput {
			step = config.Step{Run: `printf %s "$plan"`}
		}
		got, err := read(must(t, r, scope("plan", output), step))
		if cause, wrong := strings.CutPrefix(want, "! "); wrong {
			if err == nil || !strings.HasPrefix(err.Error(), where+": gave ") || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: got %v, %v; want an error with %q", source, got, err, cause)
			}
		} else if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", source, got, err, want)
		}
	}
}

func TestInt(t *testing.T) {
	testReadings(t, Value.Int, readings{
		"select -500":                  "-500",
		"select 9007199254740993":      "9007199254740993",
		"select 500::numeric(10, 2)":   "500",
		"select 1e15::float8":          "1000000000000000",
		`select '"500"'::jsonb`:        "500",
		"select 'null'::json":          "0",
		"select null::int":             "0",
		"select 1 where false":         "0",
		"begin; select 5; commit":      "5",
		"> ":                           "0",
		"> \ufeff 500\r\n":             "500",
		"select 0.5":                   "! `0.5`; wanted one whole number",
		"select 1e30":                  "! wanted one whole number",
		"select true":                  "! `t`",
		"values (500), (500)":          "! 2 values",
		"select 1, 2":                  "! 2 columns",
		"select 1, 2 where false":      "! 2 columns",
		"set application_name = 'x'":   "! 0 columns",
		`> {"credits": 500}`:           "! not wrapped in an object",
		"> <html>Log in</html>":        "! `<html>Log in</html>`",
		"> connected to database\n500": "! 2 values",
	})
}

func TestBool(t *testing.T) {
	testReadings(t, Value.Bool, readings{
		"select true":            "true",
		"select 1":               "true",
		"select 0":               "false",
		"select null":            "false",
		"select 1 where false":   "false",
		"values (true), (true)":  "true",
		"> True\n":               "true",
		"> false":                "false",
		"values (true), (false)": "! 2 values that differ",
		"select 'active'":        "! `active`; wanted true or false",
	})
}

func TestSet(t *testing.T) {
	testReadings(t, Value.Set, readings{
		"values ('b'), ('a'), (null), ('b')":  "[a b]",
		`select array['b c', 'a"', null]`:     `[a" b c]`,
		"select enum_range(null::feature)":    "[a b]",
		"select '{}'::text[]":                 "[]",
		"select array_agg(1) where false":     "[]",
		`select '["b", "a", null]'::jsonb`:    "[a b]",
		`select '["b", "a"]'::text`:           "[a b]",
		"> b\r\n\r\na\r\n":                    "[a b]",
		"> [\n \"b\",\n \"a\"\n]":             "[a b]",
		"> null":                              "[]",
		"select 'a,b'":                        "! `a,b`",
		"select true":                         "! wanted lookup keys",
		`select '{"a": true}'::jsonb`:         "! not wrapped in an object",
		`select '{"a": true}'::text`:          "! not wrapped in an object",
		`> [{"key": "a"}]`:                    "! not wrapped in an object",
		"> <!doctype html>\n<p>Sign in</p>\n": "! `<!doctype html>`",
	})
}

func TestTime(t *testing.T) {
	const noon, none = "2027-03-01 12:00:00 +0000 UTC", "0001-01-01 00:00:00 +0000 UTC"
	testReadings(t, Value.Time, readings{
		"select timestamptz '2027-03-01 12:00Z'":                                      noon,
		"set local timezone = 'Asia/Kolkata'; select timestamptz '2027-03-01 12:00Z'": noon,
		"select timestamp '2027-03-01 12:00'":                                         noon,
		"select to_json(timestamptz '2027-03-01 12:00Z')":                             noon,
		"select 1803902400::bigint":                                                   noon,
		"select extract(epoch from timestamptz '2027-03-01 12:00Z')":                  noon,
		`> "2027-03-01T12:00:00.000Z"`:                                                noon,
		"> 2027-03-01 13:00:00 +0100":                                                 noon,
		"select null::timestamptz":                                                    none,
		"select 0":                                                                    none,
		"select 1803902400000":                                                        "! not milliseconds",
		"select date '2027-03-01'":                                                    "! time of day",
		"values (1), (2)":                                                             "! 2 values that differ",
	})
}
