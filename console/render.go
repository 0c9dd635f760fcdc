package console

import (
	"bytes"
	"embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/human"
	"github.com/tillproof/tillproof/triage"
)

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"time":  human.Time,
	"since": func(t time.Time) string { return human.Duration(time.Since(t)) },
	"until": func(t time.Time) string { return human.Duration(time.Until(t)) },
	"json": func(value json.RawMessage) string {
		return triage.EventDetail{Payload: value}.Indented()
	},
}).ParseFS(assets, "assets/*.html"))

// A visit is a request, and what its template needs.
type visit struct {
	*http.Request
	Page     string
	Writable bool

	Title string
	Data  any
	Next  string // the address of a list's next page
}

// Param returns a parameter of the query.
func (v *visit) Param(name string) string { return strings.TrimSpace(v.URL.Query().Get(name)) }

// with returns this page's address with one parameter changed.
func (v *visit) with(name, value string) string {
	query := v.URL.Query()
	query.Del("did")
	query.Set(name, value)
	return v.Page + "?" + query.Encode()
}

// Notice says how the action went that led here, if one did.
func (v *visit) Notice() string {
	n, _ := strconv.Atoi(v.Param("n"))
	switch notice := notices[v.Param("did")]; {
	case notice == "":
		return ""
	case n <= 0:
		return "Nothing changed: that work is no longer parked."
	default:
		return human.Count(n, "item") + " " + notice + "."
	}
}

// A workList is a table of work with its buttons.
type workList struct {
	Rows     []triage.Work
	Writable bool
	Story    string // the id to come back to
}

// List prepares work for the template "work".
func (v *visit) List(work []triage.Work) workList { return workList{work, v.Writable, v.Param("id")} }

// render writes nothing unless the whole page can be made.
func render(w http.ResponseWriter, status int, name string, v *visit) error {
	var page bytes.Buffer
	for _, part := range []string{"top", name + ".html", "bottom"} {
		if err := templates.ExecuteTemplate(&page, part, v); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The browser has left.
	return nil
}
