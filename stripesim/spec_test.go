package stripesim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stripe/stripe-mock/embedded"

	"github.com/tillproof/tillproof/stripesim"
)

// A shape is the part of a JSON schema that the tests read. Decoding all of Stripe's spec with
// kin-openapi's own loader would take longer than the tests do.
type shape struct {
	Ref        string `json:"$ref"`
	Type       string
	Format     string
	Nullable   bool
	Enum       []any
	Required   []string
	MaxLength  *uint64
	Pattern    string
	Items      *shape
	AnyOf      []*shape
	Properties map[string]*shape
	Additional json.RawMessage `json:"additionalProperties"`
	Expandable []string        `json:"x-expandableFields"`
}

type content struct {
	Content map[string]struct{ Schema *shape }
}

type operation struct {
	Parameters []struct {
		Name, In string
		Required bool
		Schema   *shape
	}
	RequestBody content
	Responses   map[string]content
}

// params is all that the operation takes, as one hash.
func (op operation) params() *shape {
	all := &shape{Type: "object", Properties: map[string]*shape{}}
	if body := op.RequestBody.Content["application/x-www-form-urlencoded"].Schema; body != nil {
		maps.Copy(all.Properties, body.Properties)
		all.Required = slices.Clone(body.Required)
	}
	for _, p := range op.Parameters {
		if p.In != "query" {
			continue
		}
		if all.Properties[p.Name] = p.Schema; p.Required {
			all.Required = append(all.Required, p.Name)
		}
	}
	delete(all.Properties, "expand")
	return all
}

// beyondSpec is what Stripe's payloads hold although its public spec leaves it out.
var beyondSpec = map[string][]string{
	"subscription":      {"plan", "quantity"},
	"subscription_item": {"plan"},
	"product":           {"type"},
	"recurring":         {"trial_period_days"},
	"charge":            {"dispute"},
	"customer":          {"deleted"},
}

// mayBeAbsent is what Stripe sends only on request, or only in older versions.
var mayBeAbsent = strings.Fields("charge.refunds customer.cash_balance invoice.confirmation_secret line_item.subscription")

type stripeSpec struct {
	version    string
	operations map[string]operation // by route, with * for an id
	shapes     map[string]*shape
	schemas    map[string]*openapi3.Schema
}

var spec = sync.OnceValue(func() *stripeSpec {
	var file struct {
		Info       struct{ Version string }
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*shape }
	}
	if err := json.Unmarshal(embedded.OpenAPISpec, &file); err != nil {
		panic(err)
	}
	s := &stripeSpec{file.Info.Version, map[string]operation{}, file.Components.Schemas, map[string]*openapi3.Schema{}}
	placeholder := regexp.MustCompile(`\{\w+\}`)
	for path, methods := range file.Paths {
		for method, op := range methods {
			s.operations[strings.ToUpper(method)+" "+placeholder.ReplaceAllString(path, "*")] = op
		}
	}
	for name := range s.shapes {
		s.schemas[name] = &openapi3.Schema{}
	}
	for name, shape := range s.shapes {
		*s.schemas[name] = *s.schema(shape).Value
		// Python's and Ruby's SDKs raise an error for an absent field, where Stripe would send null.
		for field, each := range shape.Properties {
			if each.Nullable && !slices.Contains(mayBeAbsent, name+"."+field) {
				s.schemas[name].Required = append(s.schemas[name].Required, field)
			}
		}
		for _, extra := range beyondSpec[name] {
			s.schemas[name].WithProperty(extra, openapi3.NewSchema().WithNullable())
		}
	}
	return s
})

// schema is stricter than the spec: it refuses a field that the spec does not name.
func (s *stripeSpec) schema(from *shape) *openapi3.SchemaRef {
	if name, ok := strings.CutPrefix(from.Ref, "#/components/schemas/"); ok {
		return s.schemas[name].NewRef()
	}
	to := &openapi3.Schema{Nullable: from.Nullable, Enum: from.Enum, Required: from.Required, MaxLength: from.MaxLength, Pattern: from.Pattern}
	if from.Type != "" {
		to.Type = &openapi3.Types{from.Type}
	}
	if from.Items != nil {
		to.Items = s.schema(from.Items)
	}
	for _, each := range from.AnyOf {
		to.AnyOf = append(to.AnyOf, s.schema(each))
	}
	for name, each := range from.Properties {
		to.WithPropertyRef(name, s.schema(each))
	}
	if from.Properties["has_more"] != nil {
		to.WithProperty("total_count", openapi3.NewIntegerSchema())
	}
	if values := new(shape); json.Unmarshal(from.Additional, values) == nil {
		to.AdditionalProperties.Schema = s.schema(values)
	} else if len(from.Properties) > 0 {
		to.WithoutAdditionalProperties()
	}
	return to.NewRef()
}

// validate holds a decoded reply or event to the schema that its object field names.
func (s *stripeSpec) validate(o map[string]any) error {
	name, _ := o["object"].(string)
	var parts []any
	switch {
	case o["error"] != nil:
		name = "error"
	case o["deleted"] != nil && len(o) == 3:
		name = "deleted_" + name
	case name == "list", name == "search_result":
		name, parts = "", o["data"].([]any)
	case name == "event":
		parts = []any{o["data"].(map[string]any)["object"]}
	case name == "entitlements.active_entitlement_summary": // Only the SDKs' spec has it.
		name, parts = "", []any{o["entitlements"]}
	}
	if name != "" {
		if s.schemas[name] == nil {
			return fmt.Errorf("the spec has no %q", name)
		}
		if err := s.schemas[name].VisitJSON(o, openapi3.MultiErrors()); err != nil {
			return fmt.Errorf("%s: %s", name, brief(err))
		}
	}
	for _, part := range parts {
		if err := s.validate(part.(map[string]any)); err != nil {
			return err
		}
	}
	return nil
}

// brief leaves out the schema that kin-openapi would print, which here is most of the spec.
func brief(err error) string {
	if all, ok := err.(openapi3.MultiError); ok { //nolint:errorlint // As would look inside it.
		var texts []string
		for _, each := range all {
			texts = append(texts, brief(each))
		}
		return strings.Join(texts, "; ")
	}
	if e, ok := errors.AsType[*openapi3.SchemaError](err); ok {
		return strings.Join(e.JSONPointer(), ".") + ": " + e.Reason
	}
	return err.Error()
}

func TestValidationCatchesAWrongObject(t *testing.T) {
	s := newShop(t, stripesim.Config{})
	id := s.buy("price_pro").Subscription
	for name, spoil := range map[string]func(object){
		"missing field": func(o object) { delete(o, "status") },
		"unknown field": func(o object) { o["current_period_end"] = 1.0 },
		"wrong enum":    func(o object) { o["status"] = "over" },
		"nested type":   func(o object) { o.at("items.data.0.price").(map[string]any)["unit_amount"] = "5" },
	} {
		sub := s.get("subscriptions/" + id)
		if spoil(sub); spec().validate(sub) == nil {
			t.Errorf("%s: passed", name)
		}
	}
	equal(t, "the spec's version", spec().version, stripesim.LatestVersion)
}
