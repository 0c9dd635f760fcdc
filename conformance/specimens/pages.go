package specimens

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"strings"
)

func (a *app) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /stripe/webhook", handler(a.webhook))
	mux.Handle("GET /success", handler(a.successPage))
	if a.login {
		mux.Handle("POST /signup", handler(a.signup))
		mux.Handle("POST /checkout", handler(a.checkout))
		mux.Handle("GET /me/{what}", handler(a.me))
	}
	return mux
}

// refusal is an error that picks its own status.
type refusal int

func (r refusal) Error() string { return http.StatusText(int(r)) }

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	log.Printf("%s %s: %v", r.Method, r.URL.Path, err)
	status := refusal(http.StatusInternalServerError)
	errors.As(err, &status)
	http.Error(w, err.Error(), int(status))
}

// successPage does for a buyer who is waiting what the purchase's events will do anyway.
func (a *app) successPage(w http.ResponseWriter, r *http.Request) error {
	ctx := context.WithoutCancel(r.Context())
	s, err := get[plainSession](ctx, a.stripe, "/v1/checkout/sessions/"+url.PathEscape(r.FormValue("session_id")))
	if err != nil {
		return err
	}
	j := job{sessionJob, s.ID, pageLoad}
	jobs := []job{j}
	if s.Mode == "subscription" && s.Invoice != "" {
		jobs = append(jobs, j.then(invoiceJob, s.Invoice), j.then(subscriptionsJob, s.Customer), j.then(entitlementsJob, s.Customer))
	}
	if err := a.submit(ctx, jobs...); err != nil {
		return err
	}
	fmt.Fprintln(w, "Thank you.")
	return nil
}

func (a *app) signup(w http.ResponseWriter, r *http.Request) error {
	var user struct{ ID, Email string }
	if err := json.NewDecoder(r.Body).Decode(&user); err != nil {
		return refusal(http.StatusBadRequest)
	}
	token, _, err := one[string](r.Context(), a.db, `insert into accounts (id, email) values ($1, $2) returning token`, user.ID, user.Email)
	if err != nil {
		return err
	}
	http.SetCookie(w, &http.Cookie{Name: "login", Value: token, Path: "/", HttpOnly: true})
	return nil
}

type user struct{ account, email, customer string }

func (a *app) loggedIn(r *http.Request) (user, error) {
	var u user
	cookie, err := r.Cookie("login")
	if err != nil {
		return u, refusal(http.StatusUnauthorized)
	}
	found, err := scan(a.db.row(r.Context(), `
		select id, email, coalesce((select min(id) from customers where account = accounts.id), '')
		from accounts where token = $1`, cookie.Value), &u.account, &u.email, &u.customer)
	if err == nil && !found {
		err = refusal(http.StatusUnauthorized)
	}
	return u, err
}

func (a *app) checkout(w http.ResponseWriter, r *http.Request) error {
	u, err := a.loggedIn(r)
	if err != nil {
		return err
	}
	p, ok := a.product(r.FormValue("price"))
	if !ok {
		return refusal(http.StatusBadRequest)
	}
	form := url.Values{
		"mode":                    {"subscription"},
		"client_reference_id":     {u.account},
		"line_items[0][price]":    {p.Price},
		"line_items[0][quantity]": {"1"},
		"success_url":             {"http://" + r.Host + "/success?session_id={CHECKOUT_SESSION_ID}"},
	}
	if p.Features == nil {
		form.Set("mode", "payment")
	}
	switch {
	case u.customer != "":
		form.Set("customer", u.customer)
	case p.Features == nil:
		form.Set("customer_creation", "always")
		fallthrough
	default:
		form.Set("customer_email", u.email)
	}
	var s plainSession
	if err := a.stripe.call(r.Context(), http.MethodPost, "/v1/checkout/sessions", form, "", &s); err != nil {
		return err
	}
	http.Redirect(w, r, s.URL, http.StatusSeeOther)
	return nil
}

// me gives one of the observers' answers as JSON.
func (a *app) me(w http.ResponseWriter, r *http.Request) error {
	u, err := a.loggedIn(r)
	if err != nil {
		return err
	}
	what := r.PathValue("what")
	query, ok := a.observers()[what]
	if !ok {
		return refusal(http.StatusNotFound)
	}
	query = "(" + strings.ReplaceAll(query, "${account}", "$1") + ")"
	if what == "entitlements" {
		query = "array" + query
	}
	answer, _, err := one[string](r.Context(), a.db, "select coalesce(to_json("+query+"), 'null')::text", u.account)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, answer)
	return nil
}
