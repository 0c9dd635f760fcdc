package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestStatements(t *testing.T) {
	for script, want := range map[string][]Statement{
		"select ${a}::uuid,${a}":            {{"select  $1 ::uuid, $2", []string{"${a}", "${a}"}}},
		"select'${a}'as x":                  {{"select $1 as x", []string{"${a}"}}},
		"select 'it''s ${a}-${b}'":          {{"select  $1", []string{"it's ${a}-${b}"}}},
		"select E'${a}', e'\\';'":           {{"select  $1 , e'\\';'", []string{"${a}"}}},
		"select ${a}; ;select ${b}; -- end": {{"select  $1", []string{"${a}"}}, {"select  $1", []string{"${b}"}}},
		"select 1 -- it's ${a};":            {{"select 1 -- it's ${a};", nil}},
		"select /* /* ; */ ${a} */ a$1":     {{"select /* /* ; */ ${a} */ a$1", nil}},
		`do $x$ $$;' $x$; select ";'"`:      {{"do $x$ $$;' $x$", nil}, {`select ";'"`, nil}},
		"select '$' || '{a}', '$.a'":        {{"select '$' || '{a}', '$.a'", nil}},
	} {
		got, err := Statements(script)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", script, err, diff)
		}
	}
	for script, want := range map[string]string{
		`select "${a}"`:     "double quotes",
		"do $$ ${a} $$":     "inside $$ quotes",
		`select E'\n${a}'`:  "escapes",
		"select 'a":         "never closed",
		"select /* a":       "never closed",
		"select $x$ a":      "never closed",
		"select $account":   "write a placeholder as",
		"select ${account":  "write a placeholder as",
		"-- only a comment": "no statement",
	} {
		if _, err := Statements(script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}
