package stripesim

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
)

// fields is an object on its way to JSON.
type fields map[string]any

// A link is an id that expand can replace with its object.
type link string

// embeddedLimit is where a list inside another object stops.
const embeddedLimit = 10

// common renders what nearly every object has, and the named fields as null.
func (b *base) common(k *kind, nulls string) fields {
	f := make(fields, 16+len(nulls)/8)
	for name := range strings.FieldsSeq(nulls) {
		f[name] = nil
	}
	return f.with(fields{"id": b.id, "object": k.name, "created": b.created, "livemode": b.live, "metadata": hashOf(b.metadata)})
}

func null(names string) fields {
	f := fields{}
	for name := range strings.FieldsSeq(names) {
		f[name] = nil
	}
	return f
}

func (f fields) with(more fields) fields {
	maps.Copy(f, more)
	return f
}

func (f fields) without(keys ...string) fields {
	for _, key := range keys {
		delete(f, key)
	}
	return f
}

func hashOf(m map[string]string) fields {
	f := make(fields, len(m))
	for key, value := range m {
		f[key] = value
	}
	return f
}

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func ref(id string) any { return orNull(link(id)) }

func idOf[T interface {
	object
	comparable
}](o T) string {
	var none T
	if o == none {
		return ""
	}
	return o.head().id
}

var empty = []fields{}

func renderAll[T object](objects []T, v version) []fields {
	data := make([]fields, len(objects))
	for i, o := range objects {
		data[i] = o.render(v)
	}
	return data
}

func embedded[T object](objects []T, url string, v version) fields {
	return fields{
		"object": "list", "url": url, "has_more": len(objects) > embeddedLimit, "total_count": len(objects),
		"data": renderAll(objects[:min(len(objects), embeddedLimit)], v),
	}
}

func encode(f fields, indent string) []byte {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	e.SetIndent("", indent)
	if err := e.Encode(f); err != nil {
		panic(err) // fields hold nothing but strings, numbers, booleans and more fields.
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func noTax(nulls string) fields { return null(nulls).with(fields{"enabled": false}) }
