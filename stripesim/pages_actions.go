package stripesim

import (
	"net/http"
	"strconv"
	"strings"
)

// act does what a button of the dashboard or the portal asks for, and shows that page again.
func (e *Endpoint) act(w http.ResponseWriter, r *http.Request) error {
	s, id, next := e.sim, r.PostFormValue("id"), r.URL.EscapedPath()
	var err error
	switch action := r.PostFormValue("action"); action {
	case "add_price":
		err = s.addTypedPrice(r)
	case "buy":
		id, err = s.openDirectSession(id)
		next = "/c/pay/" + id
	case "expire":
		err = s.ExpireSession(id)
	case "settle", "bounce":
		err = s.Settle(id, action == "settle")
	case "renew", "fail":
		_, err = s.Renew(id, action == "renew")
	case "recover":
		err = s.Recover(id)
	case "change_plan":
		err = s.ChangePlan(id, r.PostFormValue("price"))
	case "schedule_cancel":
		err = s.ScheduleCancel(id)
	case "cancel":
		err = s.Cancel(id)
	case "refund":
		_, err = s.Refund(id, 0)
	case "refund_half":
		err = with(s, id, func(c *charge) error {
			_, err := s.refund(c, (c.amount-c.refunded()+1)/2, "", nil)
			return err
		})
	case "dispute":
		_, err = s.Dispute(id)
	case "win", "lose":
		err = s.CloseDispute(id, action == "win")
	case "resend":
		err = with(s, id, e.Resend)
	case "enable", "disable":
		e.SetEnabled(action == "enable")
	default:
		err = invalid("", "There is no action %q.", action)
	}
	if err != nil {
		return err
	}
	e.rest(r.Context(), actionWait)
	http.Redirect(w, r, next, http.StatusSeeOther)
	return nil
}

func (s *Sim) addTypedPrice(r *http.Request) error {
	amount, err := strconv.ParseInt(r.PostFormValue("amount"), 10, 64)
	if err != nil {
		return invalid("", "The amount must be a whole number of cents.")
	}
	return s.AddPrice(Price{ID: strings.TrimSpace(r.PostFormValue("id")), Amount: amount, Interval: r.PostFormValue("interval")})
}

// openDirectSession sells a price as a payment link would: the app has no part in the session.
func (s *Sim) openDirectSession(priceID string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cs, err := s.newSession(SessionParams{Prices: []string{priceID}}, s.config.PagesURL+"/")
	return idOf(cs), err
}
