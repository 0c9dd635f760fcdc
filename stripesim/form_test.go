package stripesim

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
)

// pairs spells a tree out, with an index in place of each [].
func (n *node) pairs(name string) (pairs []string) {
	if n.children == nil {
		return []string{url.QueryEscape(name) + "=" + url.QueryEscape(n.text)}
	}
	p := params{node: n, name: name}
	for _, key := range p.keys() {
		pairs = append(pairs, n.children[key].pairs(p.path(key))...)
	}
	return pairs
}

var formCases = map[string]string{
	"a=1&b=x+y%26&c":                   "a=1 b=x+y%26 c=",
	"a=1&a=2":                          "a=2",
	"a[]=x&a[]=y":                      "a[0]=x a[1]=y",
	"a%5B10%5D=x&a%5B9%5D=y":           "a[9]=y a[10]=x",
	"a[][p]=1&a[][q]=2&a[][p]=3":       "a[0][p]=1 a[0][q]=2 a[1][p]=3",
	"a[][p][]=1&a[][p][]=2":            "a[0][p][0]=1 a[0][p][1]=2",
	"a[1]=x&a[]=y":                     "refused",
	"a[0]=x&a[]=y":                     "a[0]=x a[1]=y",
	"m[a]b]=1":                         "m[a]b]=1",
	"a=1&a[b]=2":                       "refused",
	"a[b]=2&a=1":                       "refused",
	"a[b=1":                            "refused",
	"[a]=1":                            "refused",
	"a=%zz":                            "refused",
	"a=%ff":                            "refused",
	"a" + strings.Repeat("[b]", 10):    "refused",
	strings.Repeat("a&", maxFormPairs): "refused",
}

func TestParseForm(t *testing.T) {
	brackets := strings.NewReplacer("%5B", "[", "%5D", "]")
	for form, want := range formCases {
		got := "refused"
		if root, err := parseForm(form); err == nil {
			got = brackets.Replace(strings.Join(root.pairs(""), " "))
		}
		if got != want {
			t.Errorf("%.40s gives %s, want %s", form, got, want)
		}
	}
}

func FuzzParseForm(f *testing.F) {
	for form := range formCases {
		f.Add(form[:min(len(form), 100)])
	}
	f.Fuzz(func(t *testing.T, form string) {
		root, err := parseForm(form)
		if err != nil {
			return
		}
		pairs := root.pairs("")
		again, err := parseForm(strings.Join(pairs, "&"))
		if err != nil || !reflect.DeepEqual(root, again) {
			t.Fatalf("%q does not parse to the tree that it spells: %v", pairs, err)
		}
		// One more element of an array never takes the place of another.
		if root, err = parseForm(form + "&a[]=x"); err == nil && len(root.pairs("")) != len(pairs)+1 {
			t.Fatalf("appending to %q gives %q", pairs, root.pairs(""))
		}
	})
}
