package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json")
}

func TestSchemaMatchesTheConfigType(t *testing.T) {
	root := compileSchema(t)
	matchSchema(t, "config", root, reflect.TypeFor[Config](), "")
	if diff := cmp.Diff(CheckIDs, enumOf(root.Properties["skip"].Ref.PropertyNames)); diff != "" {
		t.Error(diff)
	}
}

func enumOf(s *jsonschema.Schema) (values []string) {
	if s.Enum != nil {
		for _, value := range s.Enum.Values {
			values = append(values, value.(string))
		}
	}
	return values
}

func matchSchema(t *testing.T, key string, s *jsonschema.Schema, typ reflect.Type, tag reflect.StructTag) {
	if s.Ref != nil {
		s = s.Ref
	}
	if diff := cmp.Diff(strings.Fields(tag.Get("enum")), enumOf(s), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: %s", key, diff)
	}
	switch {
	case typ == reflect.TypeFor[Steps]():
		matchSchema(t, key, s.AnyOf[0], typ.Elem(), "")
	case typ.Kind() == reflect.Slice:
		matchSchema(t, key, s.Items.(*jsonschema.Schema), typ.Elem(), "")
	case typ.Kind() == reflect.Struct:
		if diff := cmp.Diff(slices.Sorted(maps.Keys(fields(typ))), slices.Sorted(maps.Keys(s.Properties))); diff != "" {
			t.Fatalf("%s: %s", key, diff)
		}
		for name, field := range fields(typ) {
			matchSchema(t, key+"."+name, s.Properties[name], field.Type, field.Tag)
		}
	case s.Enum == nil && typ.Kind() != reflect.Interface:
		want := map[reflect.Kind]string{
			reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Map: "object",
		}[typ.Kind()]
		if typ == reflect.TypeFor[time.Duration]() {
			want = "string"
		}
		if !slices.Contains(s.Types.ToStrings(), want) {
			t.Errorf("%s: the schema has %v, want %s", key, s.Types, want)
		}
	}
}

func TestSchemaJudgesFiles(t *testing.T) {
	schema := compileSchema(t)
	for text, valid := range map[string]bool{
		minimal: true,
		strings.Replace(fullText(t), "2024-06-20", `"2024-06-20"`, 1): true,
		minimal + "polcy: {}":                  false,
		minimal + "skip: {dispute: later}":     false,
		minimal + "  repair: {sql: a, run: b}": false,
		strings.Replace(minimal, "/h", "h", 1): false,
	} {
		var doc any
		if err := yaml.Load([]byte(text), &doc); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(doc); (err == nil) != valid {
			t.Errorf("%s\nvalid: want %v, got %v", text, valid, err)
		}
	}
}
