// Package console is the operator's web page: the backlog over time, parked work,
// events, and the story of any customer or payment.
//
//	mux.Handle("/admin/billing/", console.New(store.Triage(), console.Config{
//		Authorize: func(r *http.Request) console.Access { ... },
//	}))
//
// Mount it at any path that ends in a slash. It has no scripts and loads nothing
// from elsewhere.
package console

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"path"

	"github.com/tillproof/tillproof/triage"
)

// Access is what a request may do.
type Access int

// The levels of access.
const (
	Denied Access = iota
	Read          // see everything, payloads included
	Write         // also replay, resend and dismiss
)

// Config sets up [New]. With its zero value the console is read-only, and answers
// only requests made directly over loopback.
type Config struct {
	// Authorize is asked about every request.
	Authorize func(*http.Request) Access

	// Hosts are the names, besides localhost, that a request over loopback may
	// carry. List the site's name if a proxy on the same machine forwards it. Any
	// other name is refused, since that is how a web page reaches a local port.
	Hosts []string

	// Logger gets each change and each failure. It defaults to [slog.Default].
	Logger *slog.Logger
}

type console struct {
	desk *triage.Desk
	cfg  Config
}

// New returns the console of a desk.
func New(desk *triage.Desk, cfg Config) http.Handler {
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &console{desk, cfg}
}

// A refusal is an error that is the request's fault.
type refusal struct {
	status int
	error
}

func refuse(status int, text string) error { return refusal{status, errors.New(text)} }

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")

	access, err := c.admit(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	// Only the last segment names a page, and every link is relative, so the
	// console need not know where it is mounted.
	_, name := path.Split(r.URL.Path)
	v := &visit{Request: r, Page: name, Writable: access == Write}
	switch page := pages[name]; {
	case r.Method == http.MethodPost:
		err = c.act(w, v)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		h.Set("Allow", "GET, HEAD, POST")
		err = refuse(http.StatusMethodNotAllowed, "The console takes GET and POST.")
	case name == "console.css":
		http.ServeFileFS(w, r, assets, "assets/console.css")
	case page == nil:
		err = refuse(http.StatusNotFound, "There is no such page. The console's own address ends in a slash.")
	default:
		if err = page(c.desk, v); err == nil {
			err = render(w, http.StatusOK, cmp.Or(name, "overview"), v)
		}
	}
	if err != nil {
		c.fail(w, v, err)
	}
}

func (c *console) fail(w http.ResponseWriter, v *visit, err error) {
	status := http.StatusInternalServerError
	if r, ok := errors.AsType[refusal](err); ok {
		status = r.status
	} else if errors.Is(err, triage.ErrUnknown) {
		status = http.StatusNotFound
	} else if v.Context().Err() == nil {
		c.cfg.Logger.ErrorContext(v.Context(), "console: a request failed", "page", v.Page, "error", err)
	}
	v.Title, v.Data = http.StatusText(status), err.Error()
	if render(w, status, "error", v) != nil {
		http.Error(w, err.Error(), status)
	}
}
