package checks

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// A change is something that happens at Stripe, told by several events.
type change struct {
	name   string
	item   *config.Item
	grants bool
	main   string // the event that most apps act on
	owner  *check // whose failure it is, if the change goes wrong with no fault
	make   func(*rig.Trial) rig.Order
}

// A scenario is one event of a change, with the calls that the app makes for it.
// Faults go to the events that were seen to change the state, delivered after
// their siblings, so that no sibling can hide a loss.
type scenario struct {
	*change
	mainLast  bool
	eventType string
	shows     bool // the event changes what the observers say
	credits   bool // and credits are among that
	calls     []rig.Call
}

func (s *scenario) String() string { return fmt.Sprintf("%s of a %s", s.eventType, s.name) }

// news makes the change and returns its events in the scenario's order.
func (s *scenario) news(t *rig.Trial) (rig.Order, []event) {
	order := s.make(t)
	events := t.News()
	if s.mainLast {
		main, rest := rig.Split(events, s.main)
		events = slices.Concat(rest, main)
	}
	return order, events
}

// stage makes the change and delivers the events that come before the scenario's own, which it returns.
// Those that come after it are left for later.
func (s *scenario) stage(t *rig.Trial) (rig.Order, event) {
	order, events := s.news(t)
	i := slices.IndexFunc(events, func(e event) bool { return e.Type == s.eventType })
	if i < 0 {
		t.Skip("this %s made no %s", s.name, s.eventType)
	}
	t.Introduce(events[:i]...)
	t.Later(events[i+1:]...)
	return order, events[i]
}

// A study finds the scenarios of one change, once, for all the checks that need them.
type study struct {
	*change
	once      sync.Once
	scenarios []*scenario
	trouble   string
}

func (s *suite) planStudies() {
	add := func(c *change) *study {
		if !s.shows(c.item) {
			return nil
		}
		return &study{change: c}
	}
	buy := func(item *config.Item) func(*rig.Trial) rig.Order {
		return func(t *rig.Trial) rig.Order { return t.Buy(*item) }
	}
	subscribed := func(then func(*rig.Trial, rig.Order)) func(*rig.Trial) rig.Order {
		return func(t *rig.Trial) rig.Order {
			order := t.Buy(*s.plan)
			t.Sync()
			then(t, order)
			return order
		}
	}
	s.buying = add(&change{"purchase", s.pack, true, rig.SessionCompleted, baseline, buy(s.pack)})
	s.subscribing = add(&change{"new subscription", s.plan, true, rig.SessionCompleted, baseline, buy(s.plan)})
	s.cancelling = add(&change{"cancellation", s.plan, false, "customer.subscription.deleted", baseline, subscribed((*rig.Trial).Cancel)})
	if s.otherPlan != nil {
		s.changing = add(&change{"change of plan", s.plan, false, "customer.subscription.updated", staleEvent,
			subscribed(func(t *rig.Trial, o rig.Order) { t.ChangePlan(o, *s.otherPlan) })})
	}
}

func (s *suite) study(st *study) {
	st.once.Do(func() {
		var found []*scenario
		if s.perform(func(t *rig.Trial) { found = st.probe(t, true) }, false).Result != rig.Right {
			// The app may need Stripe's usual order, which is for other checks to judge.
			if t := s.perform(func(t *rig.Trial) { found = st.probe(t, false) }, false); t.Result != rig.Right {
				st.trouble = fmt.Sprintf("a %s goes wrong without any fault; see %s", st.name, st.owner.id)
				if t.Result == rig.Unproven {
					st.trouble = t.Reason
				}
				return
			}
		}
		var wg sync.WaitGroup
		for _, sc := range found {
			wg.Go(func() {
				sc.calls = s.record(sc.shows, func(t *rig.Trial) func() {
					_, e := sc.stage(t)
					return func() { t.Deliver(e) }
				})
			})
		}
		wg.Wait()
		st.scenarios = found
		for _, sc := range found {
			if sc.shows && len(sc.calls) == 0 && !s.Bypassed() {
				st.trouble = fmt.Sprintf("two clean deliveries of %v had no call in common, so there is nowhere to place a fault", sc)
			}
		}
	})
}

// probe delivers a change's events one by one, and notes which of them change the state.
func (st *study) probe(t *rig.Trial, mainLast bool) (found []*scenario) {
	_, events := (&scenario{change: st.change, mainLast: mainLast}).news(t)
	before := t.State()
	for _, e := range events {
		t.Deliver(e)
		t.Digest()
		after := t.State()
		if after != before || e.Type == st.main {
			found = append(found, &scenario{st.change, mainLast, e.Type, after != before, after.Credits != before.Credits, nil})
		}
		before = after
	}
	if mainLast && !t.Settles() {
		t.Skip("the app needs its events in order")
	}
	return found
}

// record returns the calls that the app makes, both times, for what prepare returns.
func (s *suite) record(changes bool, prepare func(*rig.Trial) func()) []rig.Call {
	var calls [2][]rig.Call
	var wg sync.WaitGroup
	for i := range calls {
		wg.Go(func() {
			s.perform(func(t *rig.Trial) {
				act := prepare(t)
				t.Digest()
				calls[i] = t.Record(changes, act)
				t.Skip("recorded")
			}, false)
		})
	}
	wg.Wait()
	return rig.Steady(calls[0], calls[1])
}

// scenarios lists the scenarios of some changes that match.
func (p *play) scenarios(match func(*scenario) bool, studies ...*study) (found []*scenario) {
	for _, st := range studies {
		if st == nil || p.lacks(p.broken[st.item], "baseline fails for a %s", st.name) {
			continue
		}
		p.study(st)
		p.lacks(st.trouble != "", "%s", st.trouble)
		for _, sc := range st.scenarios {
			if match(sc) {
				found = append(found, sc)
			}
		}
	}
	return found
}

// firstPurchase is the study of a pack or, if the app sells none, of a new subscription.
func (s *suite) firstPurchase() *study { return cmp.Or(s.buying, s.subscribing) }

// losable are the events whose loss would show.
func (p *play) losable() []*scenario {
	return p.scenarios(func(s *scenario) bool { return s.shows }, p.buying, p.subscribing, p.cancelling)
}

// adds reports whether handling the event twice would show in the credits.
func (p *play) adds(s *scenario) bool {
	return s.credits && s.grants && (s.item.Interval == "" || p.Config.Policy.Renewal == "add")
}

// doubling are the events whose second effect would show: at once, or after some credits are spent.
func (p *play) doubling(bySpending bool) []*scenario {
	found := p.scenarios(func(s *scenario) bool {
		return p.adds(s) || bySpending && s.credits && p.resets(s.item) && p.Config.Actions.Spend != nil
	}, p.buying, p.subscribing)
	p.lacks(len(found) == 0, "a second grant would not show; add observe.credits, with a pack that has credits or a plan that has them under policy.renewal")
	return found
}

// lacksProxy is for checks that place their faults in the database.
func (p *play) lacksProxy() bool {
	return p.lacks(p.Bypassed(), "the app bypasses the database proxy; make it connect to DATABASE_URL, or map that in app.env")
}

// inject runs a scenario with one fault at one point.
func (p *play) inject(s *scenario, name string, f rig.Fault, at rig.Point) {
	p.injectSending(s, name, f, at, rig.Sending{})
}

func (p *play) injectSending(s *scenario, name string, f rig.Fault, at rig.Point, how rig.Sending) {
	p.trial(fmt.Sprintf("%v: %s %v", s, name, at), func(t *rig.Trial) {
		_, e := s.stage(t)
		t.Inject(f, at, func() { t.Send(how, e) })
	})
}

// reads are the calls after which a worker can be overtaken.
func reads(calls []rig.Call) []rig.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c rig.Call) bool { return !c.Reads() })
}
