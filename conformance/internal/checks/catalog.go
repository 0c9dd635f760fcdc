package checks

import (
	"cmp"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// goods are the catalog's items that the stories buy. One that the app does not sell is nil.
type goods struct {
	pack, plan, otherPlan *config.Item
}

func pickGoods(catalog []config.Item) (g goods) {
	// Items whose effect can be seen come first.
	items := slices.SortedStableFunc(slices.Values(catalog), func(a, b config.Item) int {
		return cmp.Compare(min(b.Credits, 1), min(a.Credits, 1))
	})
	for _, item := range items {
		switch {
		case item.Interval == "":
			g.pack = cmp.Or(g.pack, &item)
		case g.plan == nil:
			g.plan = &item
		case g.otherPlan == nil && item.Interval == g.plan.Interval:
			g.otherPlan = &item
		}
	}
	return g
}

// shows reports whether buying an item changes what some observer says.
func (s *suite) shows(item *config.Item) bool {
	o := s.Config.Observe
	return item != nil && (o.Credits != nil && item.Credits > 0 ||
		item.Interval != "" && (o.Access != nil || o.PeriodEnd != nil || o.Entitlements != nil && len(item.Features) > 0))
}

func (s *suite) showsStanding() bool {
	o := s.Config.Observe
	return o.Access != nil || o.Entitlements != nil && len(s.plan.Features) > 0
}

// works reports whether an item shows, and passed baseline.
func (s *suite) works(item *config.Item) bool { return s.shows(item) && !s.broken[item] }

// The methods below report whether the check lacks something, and give it the reason.

func (p *play) lacksPack() bool {
	return p.lacks(p.pack == nil, "the catalog has no one-time price") ||
		p.lacks(!p.shows(p.pack), "no observer shows a pack; add observe.credits, and credits to the pack in the catalog") ||
		p.lacks(p.broken[p.pack], "baseline fails for a pack")
}

func (p *play) lacksPlan() bool {
	return p.lacks(p.plan == nil, "the catalog has no recurring price") ||
		p.lacks(!p.shows(p.plan), "no observer shows a subscription; add observe.access") ||
		p.lacks(p.broken[p.plan], "baseline fails for a subscription")
}

// lacksStanding is for checks in which a subscription ends, which credits do not show.
func (p *play) lacksStanding() bool {
	return p.lacksPlan() || p.lacks(!p.showsStanding(),
		"no observer shows that a subscription has ended; add observe.access or observe.entitlements")
}

// sells lists what the app sells and an observer shows.
func (p *play) sells() (items []*config.Item) {
	if p.shows(p.pack) && !p.lacksPack() {
		items = append(items, p.pack)
	}
	if p.shows(p.plan) && !p.lacksPlan() {
		items = append(items, p.plan)
	}
	return items
}

// purchase is what a story buys when anything will do: a pack if there is one, or nil.
func (p *play) purchase() *config.Item {
	if items := p.sells(); len(items) > 0 {
		return items[0]
	}
	return nil
}

// lifeCycle buys each item, and cancels what can be cancelled.
func lifeCycle(items ...*config.Item) story {
	return func(t *rig.Trial) {
		for _, item := range items {
			order := t.Buy(*item)
			t.Sync()
			if item.Interval != "" {
				t.Cancel(order)
				t.Sync()
			}
		}
	}
}

// useSome spends part of an allowance under `renewal: reset`, where a second grant would otherwise leave no trace.
func (p *play) useSome(t *rig.Trial, item *config.Item) {
	if p.resets(item) && p.Config.Actions.Spend != nil && t.Settles() {
		t.Spend(item.Credits/3 + 1)
	}
}

func (s *suite) resets(item *config.Item) bool {
	return item.Interval != "" && item.Credits > 0 && s.Config.Observe.Credits != nil && s.Config.Policy.Renewal == "reset"
}
