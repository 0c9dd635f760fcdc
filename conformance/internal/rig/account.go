package rig

import (
	"maps"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/conformance/internal/steps"
	"github.com/tillproof/tillproof/stripesim"
)

// account is the buyer of a trial.
type account struct {
	id, email string
	jar       http.CookieJar
	customers []string
	sessions  []string
	strangers []string // owners of events that must change nothing
	linked    bool     // the app can be expected to know whose the customer is
}

// SignUp opens the trial's account, unless that is done. Buying does it too.
func (t *Trial) SignUp() {
	if t.id == "" {
		t.open(t.r.Config.Actions.Account)
	}
}

// SignUpAsVisitor opens an account that has no Stripe customer yet.
func (t *Trial) SignUpAsVisitor() { t.open(t.r.Visitor()) }

// Visitor is the action that makes a user with no customer, or nil.
func (r *Rig) Visitor() config.Steps {
	actions := r.Config.Actions
	if actions.Visitor == nil && !actions.Account.Uses("customer") {
		return actions.Account
	}
	return actions.Visitor
}

func (t *Trial) open(action config.Steps) {
	r := t.r
	t.id = uuid.NewString()
	t.email = "buyer-" + t.id[len(t.id)-minID:] + "@example.com"
	t.jar, _ = cookiejar.New(nil) // it has no way to fail
	if action.Uses("customer") {
		t.customers, t.linked = []string{r.sim.NewCustomer(stripesim.CustomerParams{Email: t.email})}, true
	}
	t.mentions(append(t.customers, t.id, strings.ReplaceAll(t.id, "-", ""))...)

	value, err := t.act(action, nil)
	t.must(err)
	t.adopt()
	if value.FromSQL && value.Text() != "" {
		t.id = value.Text()
		t.mentions(t.id)
	}
	if r.Config.Observe.Credits != nil {
		t.opening = t.State().Credits
	}
}

func (t *Trial) mentions(ids ...string) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	t.r.own(t, ids...)
}

// customer is the account's latest customer, or empty.
func (t *Trial) customer() string {
	if len(t.customers) == 0 {
		return ""
	}
	return t.customers[len(t.customers)-1]
}

// adopt takes in the customers that the app has created, and returns its new sessions.
func (t *Trial) adopt() (sessions []string) {
	t.r.mu.Lock()
	made := t.made
	t.made = nil
	t.r.mu.Unlock()
	for _, id := range made {
		if strings.HasPrefix(id, "cs_") {
			sessions = append(sessions, id)
		} else if !slices.Contains(t.customers, id) {
			t.customers, t.linked = append(t.customers, id), true
		}
	}
	return sessions
}

func (t *Trial) scope(in *instance, more map[string]string) steps.Scope {
	vars := map[string]string{"account": t.id, "email": t.email, "customer": t.customer(), "app_url": t.r.url(in)}
	maps.Copy(vars, more)
	return steps.Scope{Vars: vars, Env: in.env, Jar: t.jar}
}

// act runs an action. What the app creates at Stripe meanwhile, naming nobody, is taken to be this account's.
func (t *Trial) act(action config.Steps, vars map[string]string) (value steps.Value, err error) {
	r := t.r
	if onlySQL(action) {
		return r.steps.Run(r.ctx, action, t.scope(r.instances[0], vars))
	}
	t.call(func(in *instance) {
		r.acting.Lock()
		defer r.acting.Unlock()
		r.setActor(t)
		defer r.setActor(nil)
		value, err = r.steps.Run(r.ctx, action, t.scope(in, vars))
	})
	return value, err
}

func (r *Rig) setActor(t *Trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.actor = t
}

func onlySQL(action config.Steps) bool {
	return !slices.ContainsFunc(action, func(s config.Step) bool { return s.SQL == "" })
}

func itemVars(item config.Item) map[string]string {
	return map[string]string{"price": item.Price, "plan": item.Name}
}

// VisitSuccessPage loads the page that Checkout sends the buyer to. It may fail, as a buyer's page may.
func (t *Trial) VisitSuccessPage() {
	r, last := t.r, t.orders[len(t.orders)-1]
	vars := itemVars(last.item)
	vars["session"] = last.Session
	scopes := map[*instance]steps.Scope{}
	for _, in := range r.instances {
		scopes[in] = t.scope(in, vars)
	}
	t.request(func(in *instance) {
		step := t.tell(&report.Step{From: report.Buyer, To: in.name, Text: "loads the success page"})
		value, err := r.steps.Run(r.ctx, r.Config.Actions.SuccessPage, scopes[in])
		r.mu.Lock()
		defer r.mu.Unlock()
		if value.Status != 0 {
			step.Result = statusText(value.Status)
		}
		if err == nil {
			r.pageLoads++
		} else {
			r.pageError = err
		}
	})
}

// PageError is why the success page failed, if it has never once worked.
func (r *Rig) PageError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pageLoads > 0 {
		return nil
	}
	return r.pageError
}

// Spend uses up credits of the current allowance, so that a second reset would show.
func (t *Trial) Spend(amount int64) {
	_, err := t.act(t.r.Config.Actions.Spend, map[string]string{"amount": strconv.FormatInt(amount, 10)})
	t.must(err)
	t.spends = append(t.spends, spend{amount, len(t.paidPeriods())})
	t.tell(&report.Step{From: report.Buyer, Text: "spends " + strconv.FormatInt(amount, 10) + " credits"})
}

// Repair runs the app's own way of catching up with Stripe.
func (t *Trial) Repair() {
	r := t.r
	t.tell(&report.Step{From: r.instances[0].name, Text: "runs actions.repair"})
	var err error
	t.call(func(in *instance) {
		r.repairing.Lock()
		defer r.repairing.Unlock()
		_, err = r.steps.Run(r.ctx, r.Config.Actions.Repair, t.scope(in, nil))
	})
	t.must(err)
}
