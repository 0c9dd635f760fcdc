package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var entitlementPaging = &check{
	id:    "entitlement-paging",
	holds: "11 and 101 entitlements are all stored",
	fix:   "The summary event holds ten entitlements at most, and a page of the list 100. Read /v1/entitlements/active_entitlements until has_more is false.",
	run: func(p *play) {
		if p.lacks(p.Config.Observe.Entitlements == nil, "add observe.entitlements") || p.lacksPlan() {
			return
		}
		one := p.premise("the app ignores an entitlement that is not in its catalog, so it cannot be given eleven",
			"one made-up entitlement", p.entitled(1))
		for _, n := range []int{11, 101} {
			p.trial(fmt.Sprintf("%d entitlements", n), p.entitled(n), one)
		}
	},
}

func (s *suite) entitled(n int) story {
	return func(t *rig.Trial) {
		t.Buy(*s.plan)
		t.Sync()
		t.Entitle(n)
	}
}
