package stripesim

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

//go:embed pages
var pageFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"date": func(t int64) string { return time.Unix(t, 0).Format("2 Jan 2006") },
	"button": func(id, action, label string) map[string]string {
		return map[string]string{"ID": id, "Action": action, "Label": label}
	},
}).ParseFS(pageFiles, "pages/*.html"))

const (
	// Stripe holds a buyer's redirect this long for the answer to checkout.session.completed.
	redirectWait = 10 * time.Second
	// The dashboard waits this long to show how an action's events were answered.
	actionWait = 2 * time.Second
)

// Pages serves the simulator to a person on this machine: a dashboard at /, Checkout and the
// customer portal where sessions' urls point if Config.PagesURL is set, and the API as
// [Sim.Handler] does. The pages have no login, so it refuses a Host that is not loopback, and a
// POST from another site.
func (e *Endpoint) Pages(hooks Hooks) http.Handler {
	e.mu.Lock()
	if e.latest == nil {
		e.latest = map[*Event]Delivery{}
	}
	e.mu.Unlock()

	mux := http.NewServeMux()
	mux.Handle("/", e.sim.Handler(hooks))
	mux.Handle("GET /favicon.ico", http.NotFoundHandler())
	mux.HandleFunc("GET /sim.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "pages/sim.css") })
	mux.Handle("GET /{$}", pageHandler(e.showDashboard))
	mux.Handle("POST /{$}", pageHandler(e.act))
	mux.Handle("GET /events/{id}", pageHandler(e.showEvent))
	mux.Handle("GET /c/pay/{id}", pageHandler(e.showCheckout))
	mux.Handle("POST /c/pay/{id}", pageHandler(e.checkOut))
	mux.Handle("GET /p/session/{id}", pageHandler(e.showPortal))
	mux.Handle("POST /p/session/{id}", pageHandler(e.act))
	sameSite := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "The simulator answers only to localhost and loopback addresses.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		sameSite.ServeHTTP(w, r)
	})
}

// A pageHandler's error is shown as a page.
type pageHandler func(http.ResponseWriter, *http.Request) error

func (h pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		status, text := http.StatusBadRequest, strings.TrimPrefix(err.Error(), "stripesim: ")
		if refused, ok := errors.AsType[*apiError](err); ok {
			status = refused.status
		}
		_ = writePage(w, status, "error.html", text) // It shows one string.
	}
}

func writePage(w http.ResponseWriter, status int, name string, view any) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, view); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The browser has hung up.
	return nil
}

var zeroDecimal = strings.Fields("bif clp djf gnf jpy kmf krw mga pyg rwf ugx vnd vuv xaf xof xpf")

func money(amount int64, currency string) string {
	if slices.Contains(zeroDecimal, currency) {
		return fmt.Sprintf("%d %s", amount, strings.ToUpper(currency))
	}
	return fmt.Sprintf("%d.%02d %s", amount/100, amount%100, strings.ToUpper(currency))
}

func (p *price) cost() string {
	switch amount := money(p.amount, p.currency); {
	case !p.recurring():
		return amount
	case p.count == 1:
		return amount + " a " + p.interval
	default:
		return fmt.Sprintf("%s every %d %ss", amount, p.count, p.interval)
	}
}
