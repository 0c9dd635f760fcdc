package config

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	placeholders = strings.Fields("account email customer price plan session amount app_url")
	methods      = strings.Fields("GET POST PUT PATCH DELETE HEAD OPTIONS")

	placeholder = regexp.MustCompile(`\$\{[^{}]*\}`)
	// lookalike is how other tools spell a placeholder. It would reach the app as it stands.
	lookalike     = regexp.MustCompile(`(?:\{\{? ?|\$)(` + strings.Join(placeholders, "|") + `)\b`)
	shellVariable = regexp.MustCompile(`\$\{?(\w+)`)
)

// Expand replaces each ${name} in text. What value returns is not expanded again.
func Expand(text string, value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		return value(strings.TrimSpace(match[2 : len(match)-1]))
	})
}

// Uses reports whether any step mentions the placeholder.
func (s Steps) Uses(name string) bool {
	return slices.ContainsFunc(s, func(step Step) bool { return slices.Contains(step.names(), name) })
}

// names lists the step's placeholders or, for a command, its shell variables.
func (s Step) names() (names []string) {
	for _, match := range shellVariable.FindAllStringSubmatch(s.Run, -1) {
		names = append(names, match[1])
	}
	for _, text := range s.templates() {
		Expand(text, func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	return names
}

// templates lists the texts in which placeholders are replaced.
func (s Step) templates() []string {
	texts := []string{s.HTTP}
	statements, _ := Statements(s.SQL) // checkStep reports the error
	for _, statement := range statements {
		texts = append(texts, statement.Params...)
	}
	texts = slices.AppendSeq(texts, maps.Values(s.Form))
	texts = slices.AppendSeq(texts, maps.Values(s.Headers))
	MapStrings(s.JSON, func(text string) any {
		texts = append(texts, text)
		return nil
	})
	return texts
}

// MapStrings copies a JSON value, passing each string value through f.
func MapStrings(value any, f func(string) any) any {
	switch value := value.(type) {
	case string:
		return f(value)
	case []any:
		array := make([]any, len(value))
		for i, item := range value {
			array[i] = MapStrings(item, f)
		}
		return array
	case map[string]any:
		object := make(map[string]any, len(value))
		for key, item := range value {
			object[key] = MapStrings(item, f)
		}
		return object
	}
	return value
}

// steps reads one step or a list of them, in which only vars have a value.
func (r *reader) steps(n *yaml.Node, key string, vars []string) (steps Steps) {
	for i, item := range listOf(n) {
		key := key
		if n.Kind == yaml.SequenceNode {
			key = index(key, i)
			r.lines[key] = item.Line
		}
		step, before := Step{Where: r.where(key)}, len(r.problems)
		r.decode(item, key, reflect.ValueOf(&step).Elem(), "")
		if len(r.problems) == before {
			r.checkStep(&step, key)
			r.checkPlaceholders(step, key, vars)
		}
		steps = append(steps, step)
	}
	return steps
}

func (r *reader) checkStep(s *Step, key string) {
	kinds := slices.DeleteFunc([]string{s.SQL, s.HTTP, s.Run}, func(text string) bool { return text == "" })
	switch {
	case len(kinds) != 1:
		r.fail(key, "a step has exactly one of sql, http and run; write several steps as a list")
	case strings.IndexAny(kinds[0], "“‘„") == 0:
		r.fail(key, "replace the curly quotes with straight ones")
	case s.HTTP != "":
		r.checkRequest(s, key)
	case s.JSON != nil || s.Form != nil || s.Headers != nil:
		r.fail(key, "json, form and headers belong to an http step")
	case s.SQL != "":
		if _, err := Statements(s.SQL); err != nil {
			r.fail(key+".sql", "%v", err)
		}
	}
}

func (r *reader) checkRequest(s *Step, key string) {
	usual := "GET"
	if s.JSON != nil || s.Form != nil {
		usual = "POST"
	}
	method, path, ok := splitRequest(s.HTTP, usual)
	if _, err := url.Parse(Expand(path, func(string) string { return "x" })); !ok || err != nil {
		r.fail(key+".http", `wanted a method and a path on the app, such as "POST /checkout", found %q`, s.HTTP)
	}
	s.HTTP = method + " " + path
	if s.JSON != nil && s.Form != nil {
		r.fail(key, "give json or form, not both")
	}
	if text, ok := s.JSON.(string); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if !json.Valid([]byte(text)) || decoder.Decode(&s.JSON) != nil {
			r.fail(key+".json", `wanted a body such as {user: "${account}"}, found %q`, text)
		}
	}
}

// splitRequest reads "METHOD /path", where the method may be left out.
func splitRequest(line, usual string) (method, path string, ok bool) {
	method, path = usual, strings.TrimSpace(line)
	if first, rest, found := strings.Cut(path, " "); found && slices.Contains(methods, strings.ToUpper(first)) {
		method, path = strings.ToUpper(first), strings.TrimSpace(rest)
	}
	path = strings.TrimPrefix(path, "${app_url}")
	return method, path, strings.HasPrefix(path, "/")
}

func (r *reader) checkPlaceholders(s Step, key string, vars []string) {
	for _, name := range s.names() {
		switch {
		case slices.Contains(vars, name) || s.Run != "" && !misspeltInShell(s.Run, name):
		case slices.Contains(placeholders, name):
			r.fail(key, "${%s} has no value here; choose from %s", name, strings.Join(vars, ", "))
		default:
			r.fail(key, "unknown placeholder ${%s}; %s", name, advice(name, vars))
		}
	}
	for _, text := range s.templates() {
		if match := lookalike.FindStringSubmatch(placeholder.ReplaceAllString(text, " ")); match != nil && s.SQL == "" && s.JSON == nil {
			r.fail(key, "write the placeholder as ${%s}", match[1])
		}
	}
}

// misspeltInShell reports whether a command reads a variable that is like a placeholder
// and that nothing sets. The shell would silently make it empty.
func misspeltInShell(script, name string) bool {
	_, inherited := os.LookupEnv(name)
	set := regexp.MustCompile(`(^|[^${\w])` + name + `=|\b(for|read)\b[^;\n]*\b` + name + `\b`).MatchString(script)
	return !inherited && !set && within(1, name, placeholders) != ""
}
