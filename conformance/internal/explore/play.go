package explore

import (
	"fmt"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// App is what stories may do to the app under test.
type App struct {
	*rig.Rig
	Pack  *config.Item
	Plans []config.Item
	// StoresAnyFeature is set if the app keeps entitlements that are not in its catalog.
	StoresAnyFeature bool
	// CallsRemote is set if a purchase is seen to make the calls under `remote`.
	CallsRemote bool
}

func (a *App) anyItem(n int) config.Item {
	items := slices.Clone(a.Plans)
	if a.Pack != nil {
		items = append(items, *a.Pack)
	}
	return items[n%len(items)]
}

// Faults that let other moves happen meanwhile.
const (
	hold   = "hold"
	freeze = "freeze"
)

var faults = map[string]rig.Fault{
	"cut": rig.Cut, "error": rig.Raise, "kill": rig.Kill, "429": rig.RateLimit, "500": rig.ServerError, "hang": rig.Hang,
}

func (a *App) allows(m Move) bool {
	needs := kinds[m.Do].needs
	return (needs == nil || needs(a, m)) && (!m.Remote || a.CallsRemote) && (m.Fault != "kill" || a.Managed()) && (m.Fault != freeze || a.CannotFreeze() == "")
}

// Vet says which move of a saved story the app's config does not allow.
func (a *App) Vet(s Story) error {
	if i := slices.IndexFunc(s.Moves, func(m Move) bool { return !a.allows(m) }); i >= 0 {
		return fmt.Errorf("move %d (%s) needs a price, action or policy that this config lacks", i+1, s.Moves[i].Do)
	}
	return nil
}

// Tell turns a story into one that the rig can play.
func (a *App) Tell(s Story) func(*rig.Trial) {
	return func(t *rig.Trial) {
		buyers := map[int]*buyer{}
		for _, m := range s.Moves {
			if buyers[m.Account] == nil {
				buyers[m.Account] = &buyer{Trial: t, app: a}
				if len(buyers) > 1 {
					buyers[m.Account].Trial = t.Another()
				}
			}
		}
		for account, b := range buyers {
			if a.CallsRemote && s.buysPlainly(account) {
				b.JudgeRemote()
			}
		}
		if i := slices.IndexFunc(s.Moves, func(m Move) bool { return m.Fault == freeze }); i >= 0 {
			buyers[s.Moves[i].Account].WillFreeze()
		}
		for moves := s.Moves; len(moves) > 0; {
			moves = buyers[moves[0].Account].step(moves)
		}
		for _, b := range buyers {
			if b.untie != nil {
				b.untie()
			}
		}
	}
}

// buysPlainly reports whether an account only buys packs and keeps them. What else earns a remote call is the app's choice.
func (s Story) buysPlainly(account int) bool {
	return !slices.ContainsFunc(s.Moves, func(m Move) bool {
		return m.Account == account && (m.Do == "buy" && m.How != "" || slices.Contains([]string{"subscribe", "refund", "dispute", "save-card", "repair"}, m.Do))
	})
}

// step plays the first of moves, with any that happen during it, and returns the rest.
func (b *buyer) step(moves []Move) (rest []Move) {
	m, rest := moves[0], moves[1:]
	b.future = slices.DeleteFunc(slices.Clone(rest), func(next Move) bool { return next.Account != m.Account })
	act := func() { kinds[m.Do].play(b, m) }
	meanwhile := func() {
		b.inside = true
		for n := 0; n < m.Over && len(rest) > 0 && rest[0].Account == m.Account; n++ {
			rest = b.step(rest)
		}
		b.inside = false
	}
	sends := m.Do == "deliver" || m.Do == "again" || m.Do == "page"
	switch {
	case m.Fault == "" || b.inside || !sends:
		act()
	case m.Fault == hold:
		b.Race(rig.Nth(m.At, true), act, meanwhile)
	case m.Fault == freeze:
		b.Freeze(rig.Call{After: rig.Nth(m.At, true)}, act, meanwhile)
	case m.Remote:
		b.Inject(faults[m.Fault], rig.RemotePoint(b.app.Config.Remote[0], m.After), act)
	default:
		b.Inject(faults[m.Fault], rig.Nth(m.At, m.After), act)
	}
	b.opened = b.opened || m.Do != "version"
	return rest
}
