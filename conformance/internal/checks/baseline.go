package checks

import (
	"cmp"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var baseline = &check{
	id:    "baseline",
	holds: "with every event delivered once and in order, the state equals Stripe's",
	fix:   "Nothing unusual happened here. Check that the catalog and the observers describe the app, then that it handles each event of the story.",
	run: func(p *play) {
		items := p.sells()
		p.lacks(len(items) == 0, "no observer shows anything in the catalog; add observe.credits for a pack with credits, or observe.access for a plan")
		for _, item := range items {
			p.trial("buy "+item.Price, func(t *rig.Trial) {
				t.SignUp()
				t.VetObservers()
				order := t.Buy(*item)
				t.Sync()
				t.VetObservers()
				if item.Interval != "" {
					t.Cancel(order)
				}
			}, func(t *trial) { t.item = item })
		}
	},
}

// learn takes from the baseline what the other checks build on.
func (s *suite) learn(base *play) error {
	var (
		sound []*rig.Trial
		items []config.Item
	)
	s.unproven = base.skipped
	for _, t := range base.trials {
		switch t.Result {
		case rig.Right:
			sound, items = append(sound, t.Trial), append(items, *t.item)
		case rig.Unproven:
			s.unproven = cmp.Or(s.unproven, "baseline is unproven: "+t.Reason)
		default:
			s.broken[t.item] = true
			s.overgranted = s.overgranted || t.item == s.plan && t.Excess
		}
	}
	if err := s.Err(); err != nil {
		return err
	}
	if slices.ContainsFunc(base.trials, func(t *trial) bool { return t.Result != rig.Right }) {
		if err := s.Diagnose(len(sound) > 0); err != nil {
			return err
		}
	}
	s.Survey(sound, items)
	s.planStudies()
	return nil
}
