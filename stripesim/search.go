package stripesim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`

var (
	clauseShape = regexp.MustCompile(`^\s*(-?)([a-z_.]+)(?:\[(` + quoted + `)\])?\s*(>=|<=|[:~<>=])\s*(` + quoted + `|[\w.-]+)(?:\s+((?i)AND|OR)\s)?\s*`)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// A clause is one comparison of Stripe's search language.
type clause struct {
	not                         bool
	field, key, operator, value string
}

func parseQuery(query string) (clauses []clause, either bool, err error) {
	joins := map[bool]bool{}
	for query != "" {
		m := clauseShape.FindStringSubmatch(query)
		if m == nil || len(clauses) == 10 {
			return nil, false, invalid("query", "The search query could not be parsed at: %.80s", query)
		}
		clauses = append(clauses, clause{m[1] != "", m[2], unquote(m[3]), m[4], unquote(m[5])})
		if query = query[len(m[0]):]; query != "" {
			joins[strings.EqualFold(m[6], "OR")] = true
		}
	}
	if len(joins) > 1 {
		return nil, false, invalid("query", "A search query cannot mix AND with OR.")
	}
	return clauses, joins[true], nil
}

func unquote(s string) string {
	switch {
	case strings.EqualFold(s, "null"):
		return ""
	case strings.HasPrefix(s, `"`), strings.HasPrefix(s, `'`):
		return escaped.ReplaceAllString(s[1:len(s)-1], "$1")
	}
	return s
}

func (c clause) matches(o object) bool {
	value := o.field(c.field)
	switch c.field {
	case "metadata":
		value = o.head().metadata[c.key]
	case "created":
		value = strconv.FormatInt(o.head().created, 10)
	}
	switch c.operator {
	case ":", "=":
		return c.not != strings.EqualFold(value, c.value)
	case "~":
		return c.not != strings.Contains(strings.ToLower(value), strings.ToLower(c.value))
	}
	have, _ := strconv.ParseInt(value, 10, 64)
	want, _ := strconv.ParseInt(c.value, 10, 64)
	return c.not != (strings.Contains(c.operator, choose(have < want, "<", choose(have > want, ">", "="))))
}

// search handles a kind's search route, on metadata, created and the named fields.
func search(k *kind, searchable ...string) handler {
	return func(r *request) any {
		r.require("query")
		clauses, either, err := parseQuery(r.str("query"))
		r.fail(err)
		narrow := where{}
		for _, c := range clauses {
			if c.field != "metadata" && c.field != "created" && !slices.Contains(searchable, c.field) {
				r.fail(unsupported("query field " + c.field))
			}
			if !either && !c.not && c.operator == ":" {
				narrow[c.field] = c.value
			}
		}
		p := r.scan(k, narrow, span{0, maxTime}, r.str("page"), "page", func(o object) bool {
			// OR is settled by the first match, AND by the first miss.
			return either == slices.ContainsFunc(clauses, func(c clause) bool { return c.matches(o) == either })
		})
		if p != nil {
			p.search = true
		}
		return p
	}
}
