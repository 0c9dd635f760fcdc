package stripesim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// shownRows is how many of each kind the dashboard shows, newest first.
const shownRows = 40

type dashboardView struct {
	URL, Version  string
	Disabled      bool
	Prices        []priceView
	Sessions      []sessionView
	Subscriptions []subscriptionView
	Payments      []paymentView
	Events        []eventView
}

type priceView struct{ ID, Name, Cost string }

type sessionView struct {
	ID, Buyer, Total string
	Open             bool // or else its payment is pending
}

type subscriptionView struct {
	ID, Buyer, Plan, Status       string
	PeriodEnd                     int64
	Running, Ending, Ended, Owing bool
	Others                        []priceView // the plans that it can change to
}

type paymentView struct {
	ID, Buyer, Amount, Refunded, Status, Dispute string
	Reversible, Disputable                       bool
}

type eventView struct {
	ID, Type, Object, Answer, Reply string
	Attempt                         int
	Failed, Subscribed              bool
}

func (e *Endpoint) showDashboard(w http.ResponseWriter, _ *http.Request) error {
	return writePage(w, http.StatusOK, "dashboard.html", e.viewDashboard())
}

func (e *Endpoint) showEvent(w http.ResponseWriter, r *http.Request) error {
	var event *Event
	if err := with(e.sim, r.PathValue("id"), func(found *Event) error { event = found; return nil }); err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "event.html", map[string]string{"Type": event.Type, "Body": string(event.Body(""))})
}

// newest views the latest objects of a kind. keep may be nil.
func newest[T object, V any](s *Sim, keep func(T) bool, view func(T) V) []V {
	var zero T
	var views []V
	for _, o := range slices.Backward(s.indexes[indexKey{kind: zero.kind()}]) {
		if len(views) == shownRows {
			break
		}
		if keep == nil || keep(o.(T)) {
			views = append(views, view(o.(T)))
		}
	}
	return views
}

func (e *Endpoint) viewDashboard() dashboardView {
	s := e.sim
	s.mu.Lock()
	defer s.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	return dashboardView{
		URL: e.config.URL, Version: s.config.APIVersion, Disabled: e.disabled,
		Prices:        s.viewPrices(func(*price) bool { return true }),
		Sessions:      newest(s, func(cs *session) bool { return cs.status == "open" || cs.awaitsPayment() }, s.viewSession),
		Subscriptions: newest(s, nil, s.viewSubscription),
		Payments:      newest(s, nil, s.viewPayment),
		Events:        newest(s, nil, e.viewEvent),
	}
}

func (s *Sim) viewPrices(keep func(*price) bool) []priceView {
	views := newest(s, func(p *price) bool { return p.active && keep(p) }, func(p *price) priceView {
		return priceView{p.id, p.product.name, p.cost()}
	})
	slices.Reverse(views)
	return views
}

func (s *Sim) buyerOf(b *base) string {
	if b.customer == "" {
		return "Guest"
	}
	return cmp.Or(s.customerOf(b).email, b.customer)
}

func (s *Sim) viewSession(cs *session) sessionView {
	total := choose(cs.mode == "setup", "Setup", money(sum(cs.items), cs.setup.currency))
	return sessionView{cs.id, cmp.Or(cs.email, s.buyerOf(&cs.base)), total, cs.status == "open"}
}

func (s *Sim) viewSubscription(sub *subscription) subscriptionView {
	plan := sub.plan()
	return subscriptionView{
		ID: sub.id, Buyer: s.buyerOf(&sub.base), Plan: plan.product.name, Status: sub.status, PeriodEnd: sub.period.to,
		Running: !sub.ended() && sub.status != "incomplete", Ending: sub.endsWithPeriod(), Ended: sub.ended(), Owing: sub.latest.status == "open",
		Others: s.viewPrices(func(p *price) bool { return p.recurring() && p.id != plan.id && p.currency == plan.currency }),
	}
}

func (s *Sim) viewPayment(c *charge) paymentView {
	view := paymentView{ID: c.id, Buyer: cmp.Or(c.email, s.buyerOf(&c.base)), Amount: money(c.amount, c.currency), Status: string(c.status)}
	view.Reversible = c.status == succeeded && c.refunded() < c.amount && (c.dispute == nil || c.dispute.status == "won")
	view.Disputable = view.Reversible && c.dispute == nil
	if c.refunded() > 0 {
		view.Refunded = money(c.refunded(), c.currency)
	}
	switch d := c.dispute; {
	case c.refunded() == c.amount:
		view.Status = "refunded"
	case d != nil && d.status == disputeOpen:
		view.Status, view.Dispute = "disputed", d.id
	case d != nil:
		view.Status = d.status
	}
	return view
}

func (e *Endpoint) viewEvent(event *Event) eventView {
	view := eventView{ID: event.ID, Type: event.Type, Object: cmp.Or(event.ObjectID, event.Customer), Subscribed: event.subscribed}
	if d, ok := e.latest[event]; ok {
		view.Answer, view.Attempt, view.Failed = strconv.Itoa(d.Status), d.Attempt, d.Status/100 != 2
		if view.Reply = d.Reply; d.Err != nil {
			view.Answer, view.Reply = "no answer", d.Err.Error()
		}
	}
	return view
}
