package stripesim_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

const pagesURL = "http://127.0.0.1:12111"

// A site is a shop's pages, with webhooks going to an app that answers with status.
type site struct {
	*shop
	pages            http.Handler
	status, received atomic.Int64
}

const markup = `<img src=x onerror="alert(1)">`

func newSite(t *testing.T) *site {
	s := &site{shop: newShop(t, stripesim.Config{PagesURL: pagesURL})}
	s.status.Store(http.StatusOK)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s.received.Add(1)
		w.WriteHeader(int(s.status.Load()))
		fmt.Fprint(w, markup)
	}))
	t.Cleanup(app.Close)
	endpoint := s.NewEndpoint(stripesim.EndpointConfig{URL: app.URL, Hour: time.Hour})
	t.Cleanup(endpoint.Close)
	s.pages = endpoint.Pages(stripesim.Hooks{})
	return s
}

func (s *site) visit(method, address, form string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, address, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	s.pages.ServeHTTP(w, r)
	return w
}

func (s *site) shows(address, want string) string {
	s.Helper()
	page := s.visit("GET", address, "").Body.String()
	if !strings.Contains(page, want) {
		s.Fatalf("no %q in:\n%s", want, page)
	}
	return page
}

// press submits the form of the first button for an action, and returns where that leads.
func (s *site) press(address, action string) string {
	s.Helper()
	button := `<button name="action" value="` + action + `"`
	before, _, _ := strings.Cut(s.shows(address, button), button)
	form := before[strings.LastIndex(before, "<form"):]
	values := url.Values{"action": {action}}
	for _, m := range regexp.MustCompile(`name="(id|price)"[^/]*?value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
		values.Set(m[1], m[2])
	}
	w := s.visit("POST", address, values.Encode())
	if w.Code != http.StatusSeeOther {
		s.Fatalf("%s: %d %s", action, w.Code, w.Body)
	}
	return w.Header().Get("Location")
}

func TestCheckoutRedirectsOnceTheAppHasAnswered(t *testing.T) {
	s := newSite(t)
	session := s.post("checkout/sessions", "mode=payment&line_items[0][price]=price_pack&line_items[0][quantity]=2&success_url=http://localhost/done/{CHECKOUT_SESSION_ID}")
	page := session["url"].(string)
	s.shows(page, "20.00 USD")
	equal(t, "after a decline", pagesURL+s.visit("POST", page, "method=declined&email=a@example.com").Header().Get("Location"), page)
	s.shows(page, "The card was declined.")
	equal(t, "after paying", s.visit("POST", page, "method=card").Header().Get("Location"), "http://localhost/done/"+session.id())
	equal(t, "events received by then", s.received.Load(), len(s.Events()))
	s.has(s.get("checkout/sessions/"+session.id()), "payment_status", "paid", "customer_details.email", "a@example.com")
	equal(t, "paying again", s.visit("POST", page, "method=card").Code, 400)
	equal(t, "an unknown session", s.visit("GET", page+"x", "").Code, 404)
}

func TestEachButtonCausesItsEvent(t *testing.T) {
	s := newSite(t)
	const dashboard = pagesURL + "/"
	checkOut := func(method string) {
		equal(t, "after Checkout", s.visit("POST", pagesURL+s.press(dashboard, "buy"), "method="+method).Header().Get("Location"), dashboard)
	}
	presses := func(pairs ...string) {
		t.Helper()
		for pair := range slices.Chunk(pairs, 2) {
			before := len(s.Events())
			s.press(dashboard, pair[0])
			if !slices.ContainsFunc(s.Events()[before:], func(e *stripesim.Event) bool { return e.Type == pair[1] }) {
				t.Errorf("%s caused no %s", pair[0], pair[1])
			}
		}
	}
	checkOut("debit")
	presses("bounce", "checkout.session.async_payment_failed")
	checkOut("debit")
	presses("settle", "checkout.session.async_payment_succeeded", "refund_half", "charge.refunded",
		"dispute", "charge.dispute.created", "win", "charge.dispute.funds_reinstated")
	s.shows(dashboard, "5.00 USD refunded")
	presses("refund", "charge.refunded")
	checkOut("card")
	presses("dispute", "charge.dispute.created", "lose", "charge.dispute.closed")
	s.shows(dashboard, "dispute lost")
	s.press(dashboard, "buy")
	presses("expire", "checkout.session.expired")

	s.buy("price_pro")
	presses("renew", "invoice.paid", "fail", "invoice.payment_failed", "recover", "invoice.paid", "change_plan", strings.TrimSpace(summary),
		"schedule_cancel", strings.TrimSpace(updated), "cancel", "customer.subscription.deleted")
	s.press(dashboard, "resend")
	equal(t, "deliveries", s.received.Load(), len(s.Events())+1)
	s.press(dashboard, "disable")
	s.has(s.get("webhook_endpoints"), "data.0.status", "disabled")
	s.press(dashboard, "enable")
	s.has(s.get("webhook_endpoints"), "data.0.status", "enabled")

	s.visit("POST", dashboard, "action=add_price&id=price_new&amount=900&interval=month")
	s.has(s.get("prices/price_new"), "unit_amount", 900, "recurring.interval", "month")
	for _, form := range []string{"action=add_price&id=price_new&amount=1", "action=add_price&id=p&amount=9.99", "action=dance"} {
		equal(t, form, s.visit("POST", dashboard, form).Code, 400)
	}
}

func TestABuyerCancelsInThePortal(t *testing.T) {
	s := newSite(t)
	p := s.buy("price_pro")
	portal := s.post("billing_portal/sessions", "return_url=http://localhost/account&customer="+p.Customer)["url"].(string)
	equal(t, "after the button", pagesURL+s.press(portal, "schedule_cancel"), portal)
	equal(t, "ending", s.Customer(p.Customer).Subscriptions[0].Ending, true)
	s.shows(portal, `href="http://localhost/account"`)
}

func TestTextStaysTextOnEveryPage(t *testing.T) {
	s := newSite(t)
	s.status.Store(http.StatusInternalServerError)
	s.do(s.AddPrice(stripesim.Price{ID: markup, Name: markup + "!", Amount: 1, Interval: "month"}))
	customer := s.NewCustomer(stripesim.CustomerParams{Email: markup})
	must(s.Subscribe(customer, markup, nil, stripesim.PayOptions{}))
	session := s.post("checkout/sessions", "mode=subscription&cancel_url=javascript:alert(1)&customer="+customer+"&line_items[0][price]="+url.QueryEscape(markup))
	portal := s.post("billing_portal/sessions", "return_url=javascript:alert(1)&customer="+customer)
	s.press(pagesURL+"/", "resend")
	s.shows(pagesURL+"/", `class="reply"><bdi>&lt;img`)
	for _, address := range []string{
		pagesURL + "/", session["url"].(string), portal["url"].(string), pagesURL + "/events/" + s.Events()[0].ID, pagesURL + "/c/pay/" + url.PathEscape(markup),
	} {
		if page := s.shows(address, "&lt;img"); strings.Contains(page, "<img") || strings.Contains(page, `href="javascript`) {
			t.Errorf("markup got into %s:\n%s", address, page)
		}
	}
}

func TestPagesRefuseOtherSitesAndHosts(t *testing.T) {
	s := newSite(t)
	refund := "action=refund&id=" + s.buy("price_pack").Charge
	s.emits("", func() {
		equal(t, "another origin", s.visit("POST", pagesURL+"/", refund, "Origin", "http://127.0.0.1:3000").Code, 403)
		equal(t, "another site", s.visit("POST", pagesURL+"/", refund, "Sec-Fetch-Site", "cross-site").Code, 403)
		equal(t, "a GET", s.visit("GET", pagesURL+"/?"+refund, "").Code, 200)
		for _, address := range []string{"http://shop.example/", "http://localhost.example:12111/", "http://shop.example/v1/charges"} {
			equal(t, address, s.visit("GET", address, "", "Authorization", "Bearer "+s.APIKey()).Code, 403)
		}
	})
	for _, address := range []string{"http://localhost:12111/v1/charges", "http://[::1]:12111/sim.css"} {
		equal(t, address, s.visit("GET", address, "", "Authorization", "Bearer "+s.APIKey()).Code, 200)
	}
	equal(t, "its own origin", s.visit("POST", pagesURL+"/", refund, "Origin", pagesURL).Code, 303)
}
