package stripesim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

type checkoutView struct {
	Mode, Status, Email, Total, CancelURL string
	Items                                 []itemView
	TrialDays                             int64
	Declined, CardOnly                    bool
}

type itemView struct {
	Name, Cost string
	Quantity   int64
}

func (e *Endpoint) showCheckout(w http.ResponseWriter, r *http.Request) error {
	var view checkoutView
	err := with(e.sim, r.PathValue("id"), func(cs *session) error {
		view = checkoutView{
			Mode: cs.mode, Status: cs.status, Email: cs.email, Total: money(sum(cs.items), cs.setup.currency), CancelURL: cs.setup.cancelURL,
			TrialDays: (cs.setup.order.trial + day/2) / day, Declined: cs.payment() != nil, CardOnly: cs.cardOnly(),
		}
		for _, item := range cs.items {
			view.Items = append(view.Items, itemView{item.name, item.price.cost(), item.quantity})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "checkout.html", view)
}

func (e *Endpoint) checkOut(w http.ResponseWriter, r *http.Request) error {
	method := r.PostFormValue("method")
	if !slices.Contains([]string{"card", "debit", "declined"}, method) {
		return invalid("", "Choose how to pay.")
	}
	o := PayOptions{Delayed: method == "debit", Incomplete: method == "declined", Email: strings.TrimSpace(r.PostFormValue("email"))}
	next := r.URL.Path
	err := with(e.sim, r.PathValue("id"), func(cs *session) error {
		if err := e.sim.pay(cs, o); err != nil {
			return err
		}
		if cs.status == "complete" {
			next = strings.ReplaceAll(cmp.Or(cs.setup.successURL, cs.setup.returnURL, next), "{CHECKOUT_SESSION_ID}", cs.id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	e.rest(r.Context(), redirectWait)
	http.Redirect(w, r, next, http.StatusSeeOther)
	return nil
}

func (e *Endpoint) showPortal(w http.ResponseWriter, r *http.Request) error {
	var view struct {
		Buyer, ReturnURL string
		Subscriptions    []subscriptionView
	}
	err := with(e.sim, r.PathValue("id"), func(p *portalSession) error {
		view.Buyer, view.ReturnURL = e.sim.buyerOf(&p.base), p.returnURL
		for _, sub := range slices.Backward(having[*subscription](e.sim, p.scope, "customer", p.customer)) {
			view.Subscriptions = append(view.Subscriptions, e.sim.viewSubscription(sub))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "portal.html", view)
}
