package main

import (
	"crypto/rand"
	"database/sql"
	_ "embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/billing"
)

//go:embed pages.html
var pagesHTML string

var pages = template.Must(template.New("").Parse(pagesHTML))

func (s *shop[Tx]) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /stripe/webhook", s.billing)
	mux.Handle("GET /{$}", handler(func(w http.ResponseWriter, _ *http.Request) error {
		return pages.ExecuteTemplate(w, "pricing", catalog)
	}))
	mux.Handle("POST /checkout", handler(s.checkout))
	mux.Handle("GET /success", handler(s.success))
	mux.Handle("GET /account", handler(s.account))
	mux.Handle("GET /healthz", handler(func(_ http.ResponseWriter, r *http.Request) error {
		return s.billing.Health(r.Context())
	}))
	return http.NewCrossOriginProtection().Handler(mux)
}

type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		slog.Error("request failed", "path", r.URL.Path, "error", err)
		http.Error(w, "Something went wrong. Please reload the page.", http.StatusInternalServerError)
	}
}

type user struct {
	ID, Customer, Features string
	Credits                int64
	PaidUntil              sql.NullTime
}

// signIn stands in for a real sign-in: a cookie holds the user's id, and a
// browser without one gets a new user.
func (s *shop[Tx]) signIn(w http.ResponseWriter, r *http.Request) (u user, err error) {
	if cookie, err := r.Cookie("user"); err == nil {
		err := s.db.QueryRowContext(r.Context(), `
			select id, coalesce(customer, ''), array_to_string(features, ', '), credits, paid_until
			from users where id = $1`, cookie.Value).Scan(&u.ID, &u.Customer, &u.Features, &u.Credits, &u.PaidUntil)
		if !errors.Is(err, sql.ErrNoRows) {
			return u, err
		}
	}
	u.ID = rand.Text()
	http.SetCookie(w, &http.Cookie{Name: "user", Value: u.ID, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	_, err = s.db.ExecContext(r.Context(), `insert into users (id) values ($1)`, u.ID)
	return u, err
}

func (s *shop[Tx]) checkout(w http.ResponseWriter, r *http.Request) error {
	offer, ok := offerOf(r.PostFormValue("price"))
	if !ok {
		http.Error(w, "We do not sell that.", http.StatusBadRequest)
		return nil
	}
	u, err := s.signIn(w, r)
	if err != nil {
		return err
	}
	params := &stripe.CheckoutSessionCreateParams{
		Mode:              new("payment"),
		LineItems:         []*stripe.CheckoutSessionCreateLineItemParams{{Price: &offer.Price, Quantity: new(int64(1))}},
		ClientReferenceID: &u.ID,
		SuccessURL:        new(s.publicURL + "/success?session_id={CHECKOUT_SESSION_ID}"),
		CancelURL:         new(s.publicURL + "/"),
	}
	if offer.Monthly {
		params.Mode = new("subscription")
	}
	if u.Customer != "" {
		params.Customer = &u.Customer
	}
	session, err := s.stripe.V1CheckoutSessions.Create(r.Context(), params)
	if err != nil {
		return err
	}
	http.Redirect(w, r, session.URL, http.StatusSeeOther)
	return nil
}

// success shows nothing of the account, since anyone may hold a session's id.
func (s *shop[Tx]) success(w http.ResponseWriter, r *http.Request) error {
	result, err := s.billing.Fulfill(r.Context(), r.FormValue("session_id"))
	if errors.Is(err, billing.ErrUnknownSession) {
		http.NotFound(w, r)
		return nil
	}
	if err != nil {
		return err
	}
	return pages.ExecuteTemplate(w, "success", result.Status)
}

func (s *shop[Tx]) account(w http.ResponseWriter, r *http.Request) error {
	u, err := s.signIn(w, r)
	if err != nil {
		return err
	}
	return pages.ExecuteTemplate(w, "account", u)
}
