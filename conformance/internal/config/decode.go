package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// maxNodes stops aliases that expand without end.
const maxNodes = 50_000

// decode fills v from n. The library's own decoder would not keep each key's line,
// forgive letter case or say what was meant.
func (r *reader) decode(n *yaml.Node, key string, v reflect.Value, tag reflect.StructTag) {
	if n = r.visit(n); n == nil || isNull(n) {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *Steps:
		*target = r.steps(n, key, strings.Fields(tag.Get("vars")))
		return
	case *any:
		*target = r.jsonValue(n, key)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		r.decodeStruct(n, key, v)
	case reflect.Map:
		m := map[string]string{}
		for _, e := range r.entries(n, key) {
			var value string
			r.decode(e.value, r.enter(key, e.name, e.line), reflect.ValueOf(&value).Elem(), "")
			m[e.name] = value
		}
		v.Set(reflect.ValueOf(m))
	case reflect.Slice:
		items := listOf(n)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			r.lines[index(key, i)] = item.Line
			r.decode(item, index(key, i), v.Index(i), "")
		}
	default:
		if n.Kind != yaml.ScalarNode {
			r.fail(key, "wanted one value, found %s; put quotes around it if it is text", describe(n))
			return
		}
		if tag != "" && strings.Contains(n.Value, noBreakSpace) { // free text, as in a map, may have them
			r.fail(key, noBreakAdvice)
			return
		}
		r.decodeScalar(n.Value, key, v, strings.Fields(tag.Get("enum")))
	}
}

func (r *reader) decodeStruct(n *yaml.Node, key string, v reflect.Value) {
	seen := map[string]int{}
	for _, e := range r.entries(n, key) {
		name := strings.ToLower(e.name)
		field, ok := fields(v.Type())[name]
		switch {
		case strings.HasPrefix(name, "x-"): // a home for anchors
		case !ok:
			r.fail(r.enter(key, e.name, e.line), "unknown key; %s", keyAdvice(e, v.Type()))
		case seen[name] > 0:
			r.fail(r.enter(key, name, e.line), "already set on line %d", seen[name])
		default:
			seen[name] = e.line
			r.decode(e.value, r.enter(key, name, e.line), v.FieldByIndex(field.Index), field.Tag)
		}
	}
}

func (r *reader) decodeScalar(text, key string, v reflect.Value, enum []string) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch target := v.Addr().Interface().(type) {
	case *string:
		*target = text
		if len(enum) > 0 {
			*target = word
			if !slices.Contains(enum, word) {
				r.fail(key, "unknown value %q; %s", text, advice(word, enum))
			}
		}
	case *bool:
		*target = slices.Contains([]string{"true", "yes", "on"}, word)
		if !*target && !slices.Contains([]string{"false", "no", "off"}, word) {
			r.fail(key, "wanted true or false, found %q", text)
		}
	case *time.Duration:
		d, err := time.ParseDuration(strings.ReplaceAll(word, " ", ""))
		if err != nil || d <= 0 {
			r.fail(key, "wanted a time above zero with its unit, such as 2s or 500ms, found %q", text)
		}
		*target = d
	default:
		i, err := strconv.ParseInt(strings.ReplaceAll(word, "_", ""), 10, v.Type().Bits())
		if err != nil || i < 0 {
			r.fail(key, "wanted a whole number, zero or more, in digits only (money is in cents), found %q", text)
		}
		v.SetInt(i)
	}
}

// jsonValue reads a request body. Numbers keep their digits, and dates stay text.
func (r *reader) jsonValue(n *yaml.Node, key string) any {
	if n = r.visit(n); n == nil || isNull(n) {
		return nil
	}
	switch {
	case n.Kind == yaml.MappingNode:
		object := map[string]any{}
		for _, e := range r.entries(n, key) {
			object[e.name] = r.jsonValue(e.value, key)
		}
		return object
	case n.Kind == yaml.SequenceNode:
		array := []any{}
		for _, item := range n.Content {
			array = append(array, r.jsonValue(item, key))
		}
		return array
	case n.ShortTag() == "!!bool":
		return strings.EqualFold(n.Value, "true")
	case (n.ShortTag() == "!!int" || n.ShortTag() == "!!float") && json.Valid([]byte(n.Value)):
		return json.Number(n.Value)
	}
	return n.Value
}

// visit follows an alias. It returns nil once the file has proved too large.
func (r *reader) visit(n *yaml.Node) *yaml.Node {
	if r.nodes++; r.nodes > maxNodes {
		if r.nodes == maxNodes+1 {
			r.failAt(n.Line, fmt.Sprintf("more than %d values, the limit for a config", maxNodes))
		}
		return nil
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type entry struct {
	name  string
	line  int
	value *yaml.Node
}

// entries lists a mapping, followed by what its "<<" keys add.
func (r *reader) entries(n *yaml.Node, key string) []entry {
	if n = r.visit(n); n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(key, "wanted keys with values, such as %s, found %s", example(key), describe(n))
		return nil
	}
	var own, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		e := entry{pair[0].Value, pair[0].Line, pair[1]}
		switch {
		case e.name == "<<":
			for _, source := range listOf(e.value) {
				merged = append(merged, r.entries(source, key)...)
			}
		case seen[e.name] > 0:
			r.fail(r.enter(key, e.name, e.line), "already set on line %d", seen[e.name])
		default:
			seen[e.name] = e.line
			own = append(own, e)
		}
	}
	for _, e := range merged {
		if seen[e.name] == 0 {
			seen[e.name] = e.line
			own = append(own, e)
		}
	}
	return own
}

// enter notes the line of a child and returns its key.
func (r *reader) enter(parent, name string, line int) string {
	key := strings.TrimPrefix(parent+"."+name, ".")
	r.lines[key] = line
	return key
}

func index(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }

// listOf takes a lone value as a list of one.
func listOf(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func fields(t reflect.Type) map[string]reflect.StructField {
	byKey := map[string]reflect.StructField{}
	for f := range t.Fields() {
		if key := f.Tag.Get("yaml"); key != "-" {
			byKey[key] = f
		}
	}
	return byKey
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys with values"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.60q", n.Value)
}

func example(key string) string {
	switch section, rest, _ := strings.Cut(key, "."); {
	case section == "skip" || section == "known_failing":
		return "{refunds: the reason}"
	case (section == "actions" || section == "observe") && rest != "" && !strings.Contains(rest, "."):
		return `{sql: "…"}, {http: "GET /…"} or {run: "…"}`
	}
	return `"key: value"`
}
