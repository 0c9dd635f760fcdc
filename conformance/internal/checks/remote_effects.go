package checks

import (
	"fmt"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

var remoteEffects = &check{
	id:    "remote-effects",
	holds: "each remote call takes effect exactly once",
	fix:   "Commit the call to an outbox together with the grant, send it from there with an Idempotency-Key made from the purchase's id, and mark it as sent.",
	wave:  violent,
	run: func(p *play) {
		if p.lacks(p.Config.Remote == nil, "list under `remote` the calls that must take effect once per purchase") || p.lacksPack() {
			return
		}
		// All the events go out together, since the one that sends need not be the one that grants.
		buy := func(t *rig.Trial) []event {
			t.JudgeRemote()
			t.Buy(*p.pack)
			return t.News()
		}
		clean := p.trial("a purchase", func(t *rig.Trial) { t.Deliver(buy(t)...) }).wait()
		if clean.wrong() && !clean.Excess {
			clean.excuse = "no remote call"
			p.lacks(true, "a purchase did not lead to the calls under `remote` (expected %s, found %s); each must have the account, customer, session or e-mail in its URL or body", clean.Expected, clean.Found)
			return
		}
		p.trial("twin events", func(t *rig.Trial) {
			for _, e := range buy(t) {
				t.Deliver(e)
				t.Send(rig.Sending{Note: "a twin with another id"}, t.Twin(e))
			}
		})
		p.trial("a resend after the keys have expired", func(t *rig.Trial) {
			events := buy(t)
			t.Introduce(events...)
			t.Settle()
			t.Linger(func() {})
			t.ExpireKeys()
			t.Send(rig.Sending{Note: "resent by hand", Once: true}, events...)
		})

		for _, pattern := range p.Config.Remote {
			around := func(name string, f rig.Fault, after bool) {
				at := rig.RemotePoint(pattern, after)
				p.trial(fmt.Sprintf("%s %v", name, at), func(t *rig.Trial) {
					events := buy(t)
					t.Inject(f, at, func() { t.DeliverInTurn(events...) })
				})
			}
			around("a cut connection", rig.Cut, false)
			around("a lost reply", rig.Cut, true)
			if !p.lacksKill() {
				around("killed", rig.Kill, false)
				around("killed", rig.Kill, true)
			}
		}
	},
}
