package explore

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
	"github.com/tillproof/tillproof/stripesim"
)

// A kind is one sort of move.
type kind struct {
	variants []string
	// needs reports whether the app's config lets the move be judged. Nil is always.
	needs func(*App, Move) bool
	play  func(*buyer, Move)
}

func hasPack(a *App, _ Move) bool { return a.Pack != nil }
func hasPlan(a *App, _ Move) bool { return len(a.Plans) > 0 }

func hasElsewhere(a *App, m Move) bool {
	switch m.How {
	case "namesake":
		return a.Config.Actions.Account.Uses("customer")
	case "unrelated":
		return a.Sends(rig.UnrelatedType)
	}
	return m.How == "" || a.Config.Stripe.Connect
}

var kinds = map[string]kind{
	"visit": {nil, func(a *App, _ Move) bool { return a.Visitor() != nil }, (*buyer).visit},
	"buy": {[]string{"delayed", "free"}, func(a *App, m Move) bool {
		return a.Pack != nil && (m.How != "delayed" || a.Sends("checkout.session.async_payment_succeeded"))
	}, (*buyer).buy},
	"clear":     {[]string{"fails"}, hasPack, (*buyer).clear},
	"save-card": {nil, hasPack, func(b *buyer, _ Move) { b.SaveCard(*b.app.Pack) }},
	"refund":    {nil, func(a *App, _ Move) bool { return a.Pack != nil && a.Config.Policy.Refunds != "" }, (*buyer).refund},
	"dispute":   {[]string{"won", "lost"}, func(a *App, _ Move) bool { return a.Pack != nil && a.Config.Policy.Disputes != "" }, (*buyer).dispute},
	"page":      {nil, func(a *App, _ Move) bool { return a.Config.Actions.SuccessPage != nil }, (*buyer).page},

	"subscribe": {[]string{"incomplete-first", "abandoned", "classic"}, hasPlan, (*buyer).subscribe},
	"renew": {[]string{"fails", "unpaid"}, func(a *App, m Move) bool {
		return len(a.Plans) > 0 && (m.How == "" || a.Config.Policy.PastDue != "")
	}, (*buyer).renew},
	"recover":     {nil, hasPlan, func(b *buyer, _ Move) { b.recover() }},
	"change-plan": {nil, func(a *App, _ Move) bool { return len(a.Plans) > 1 }, (*buyer).changePlan},
	"cancel":      {[]string{"scheduled"}, hasPlan, (*buyer).cancel},
	"entitle":     {nil, func(a *App, _ Move) bool { return a.StoresAnyFeature }, (*buyer).entitle},
	"spend":       {nil, func(a *App, _ Move) bool { return a.Config.Actions.Spend != nil && a.Config.Observe.Credits != nil }, (*buyer).spend},

	"elsewhere": {[]string{"other-mode", "connected", "namesake", "unrelated"}, hasElsewhere, (*buyer).elsewhere},
	"repair":    {[]string{"lost"}, func(a *App, _ Move) bool { return a.Config.Actions.Repair != nil }, (*buyer).repair},
	"version":   {nil, func(a *App, _ Move) bool { return a.Config.Stripe.AlsoVersions != nil }, (*buyer).version},
	"tie":       {nil, nil, (*buyer).tie},

	"deliver": {[]string{"lost", "odd"}, nil, (*buyer).deliver},
	"again":   {[]string{"twin", "late"}, nil, (*buyer).again},
	"forge":   {nil, nil, (*buyer).forge},
	"flush":   {nil, nil, (*buyer).flush},
}

// A buyer is one account of a story, with what its moves need to remember.
type buyer struct {
	*rig.Trial
	app    *App
	future []Move // the account's moves after this one
	untie  func()

	opened    bool
	packs     []*pack
	subs      []*subscription
	delivered []*stripesim.Event
	hasPage   bool // the last order came through Checkout
	inside    bool // of a hold or a freeze
}

type pack struct {
	rig.Order
	pending, spent bool // spent: no money is left to refund or dispute
	refunded       int
	close          func(won bool)
	disputed       bool
}

type subscription struct {
	rig.Order
	plan                                    int
	abandoned, pastDue, ending, ended, used bool
}

func (b *buyer) will(match func(Move) bool) bool { return slices.ContainsFunc(b.future, match) }

func (b *buyer) visit(Move) {
	if !b.opened {
		b.SignUpAsVisitor()
	}
}

func (b *buyer) buy(m Move) {
	order := b.Buy(*b.app.Pack, stripesim.PayOptions{Delayed: m.How == "delayed", Free: m.How == "free"})
	b.packs, b.hasPage = append(b.packs, &pack{Order: order, pending: m.How == "delayed", spent: m.How != ""}), true
}

func (b *buyer) pack(match func(*pack) bool) *pack {
	for _, p := range slices.Backward(b.packs) {
		if match(p) {
			return p
		}
	}
	return nil
}

func (b *buyer) clear(m Move) {
	if p := b.pack(func(p *pack) bool { return p.pending }); p != nil {
		p.pending = false
		b.Clear(p.Order, m.How == "")
	}
}

func (b *buyer) refund(m Move) {
	p := b.pack(func(p *pack) bool { return !p.spent && p.close == nil })
	if p == nil {
		return
	}
	percent := max(m.N, 1)
	if p.refunded += percent; p.refunded >= 95 {
		percent, p.spent = 100, true
	}
	b.Refund(p.Order, int64(percent))
}

func (b *buyer) dispute(m Move) {
	if m.How == "" {
		if p := b.pack(func(p *pack) bool { return !p.spent && !p.disputed && p.refunded == 0 }); p != nil {
			p.disputed, p.close = true, b.Dispute(p.Order)
		}
	} else if p := b.pack(func(p *pack) bool { return p.close != nil }); p != nil {
		p.close(m.How == "won")
		p.close, p.spent = nil, m.How == "lost"
	}
}

func (b *buyer) page(Move) {
	if b.hasPage {
		b.VisitSuccessPage()
	}
}

func (b *buyer) subscribe(m Move) {
	how := stripesim.PayOptions{BornIncomplete: m.How == "incomplete-first", Incomplete: m.How == "abandoned", Classic: m.How == "classic"}
	// It begins so long ago that its last renewal's period contains now.
	for _, next := range b.future {
		if next.Do == "subscribe" || how.Incomplete {
			break
		}
		if next.Do == "renew" {
			how.PeriodsAgo++
		}
	}
	plan := m.N % len(b.app.Plans)
	order := b.Buy(b.app.Plans[plan], how)
	b.subs = append(b.subs, &subscription{Order: order, plan: plan, abandoned: how.Incomplete})
	b.hasPage = order.Session != "" && !how.Incomplete
}

// current is the latest subscription, if it is running.
func (b *buyer) current() *subscription {
	if n := len(b.subs); n > 0 && !b.subs[n-1].ended && !b.subs[n-1].abandoned {
		return b.subs[n-1]
	}
	return nil
}

func (b *buyer) recover() {
	if s := b.current(); s != nil && s.pastDue {
		s.pastDue = false
		b.Recover(s.Order)
	}
}

func (b *buyer) renew(m Move) {
	b.recover()
	switch s := b.current(); {
	case s == nil:
	case s.ending:
		s.ended = true
		b.Lapse(s.Order)
	default:
		s.pastDue, s.used = m.How != "", false
		if b.Renew(s.Order, !s.pastDue); m.How == "unpaid" {
			b.GiveUp(s.Order)
		}
	}
}

func (b *buyer) changePlan(Move) {
	if s := b.current(); s != nil && !s.pastDue {
		s.plan = (s.plan + 1) % len(b.app.Plans)
		b.ChangePlan(s.Order, b.app.Plans[s.plan])
	}
}

func (b *buyer) cancel(m Move) {
	if m.How == "scheduled" {
		if s := b.current(); s != nil && !s.ending && !s.pastDue {
			s.ending = true
			b.ScheduleCancel(s.Order)
		}
	} else if i := slices.IndexFunc(b.subs, func(s *subscription) bool { return !s.ended }); i >= 0 {
		b.subs[i].ended = true
		b.Cancel(b.subs[i].Order)
	}
}

// entitle is for subscriptions that stay as they are: made-up features belong to no product, and would outlive one.
func (b *buyer) entitle(m Move) {
	changes := func(m Move) bool { return m.Do == "cancel" || m.Do == "renew" || m.Do == "subscribe" }
	if s := b.current(); s != nil && !s.pastDue && !b.will(changes) {
		b.Entitle(m.N)
	}
}

// spend is for accounts with one allowance and no packs, since the app may choose which credits go first.
func (b *buyer) spend(Move) {
	s := b.current()
	if s == nil || s.used || s.pastDue || b.inside || len(b.subs) > 1 || len(b.packs) > 0 ||
		b.will(func(m Move) bool { return m.Do == "buy" }) || !b.JudgesCredits() || b.app.Plans[s.plan].Credits == 0 {
		return
	}
	b.flush(Move{})
	if s.used = b.Settles(); s.used {
		b.Spend(b.app.Plans[s.plan].Credits/3 + 1)
	}
}

func (b *buyer) elsewhere(m Move) {
	own := b.News()
	switch m.How {
	case "":
		b.SellToStranger(m.N%2 == 1)
	case "namesake":
		b.SellToNamesake()
	case "unrelated":
		b.SellToStranger(false)
		session, _ := rig.Split(b.News(), rig.SessionCompleted)
		for _, e := range session {
			b.SendUnrelated(e)
		}
	default:
		b.BuyElsewhere(b.app.anyItem(m.N), m.How == "other-mode")
	}
	b.Send(rig.Sending{MustAccept: true}, b.News()...)
	b.Later(own...)
}

func (b *buyer) repair(m Move) {
	if b.SignUp(); m.How == "lost" {
		b.Note("%d events are never delivered", len(b.News()))
	}
	b.Repair()
	b.Settles()
}

func (b *buyer) version(m Move) {
	versions := b.app.Config.Stripe.AlsoVersions
	b.Version = versions[m.N%len(versions)]
	b.Note("events are in API version %s from here on", b.Version)
}

func (b *buyer) tie(Move) {
	if b.SignUp(); b.untie == nil {
		b.untie = b.StopClock()
	}
}

// take removes the oldest undelivered event of a type.
func (b *buyer) take(eventType string) *stripesim.Event {
	events := b.News()
	i := slices.IndexFunc(events, func(e *stripesim.Event) bool { return e.Type == eventType })
	if i < 0 {
		b.Later(events...)
		return nil
	}
	e := events[i]
	b.Later(slices.Delete(events, i, i+1)...)
	return e
}

func (b *buyer) send(how rig.Sending, events ...*stripesim.Event) {
	b.delivered = append(b.delivered, events...)
	b.Send(how, events...)
}

func (b *buyer) deliver(m Move) {
	how := rig.Sending{Lost: m.How == "lost"}
	if m.How == "odd" {
		how = rig.Oddities[m.N%len(rig.Oddities)]
	}
	if e := b.take(m.Event); e != nil {
		b.send(how, e)
	}
}

func (b *buyer) again(m Move) {
	for _, e := range slices.Backward(b.delivered) {
		switch {
		case e.Type != m.Event:
			continue
		case m.How == "twin":
			b.Send(rig.Sending{Note: "a twin with another id"}, b.Twin(e))
		case m.How == "late" && !b.inside:
			b.flush(Move{})
			b.Settle()
			b.Linger(func() {})
			b.ExpireKeys()
			fallthrough
		default:
			b.Send(rig.Sending{Note: "the same event", MustAccept: b.app.Accepts(e.Type)}, e)
		}
		return
	}
}

func (b *buyer) forge(m Move) {
	if b.inside {
		return
	}
	if e := b.take(m.Event); e != nil {
		b.Forge(rig.Forgeries[m.N%len(rig.Forgeries)], e)
		b.Later(e)
	}
}

// flush delivers all that is undelivered: in order, or shuffled by a seed.
func (b *buyer) flush(m Move) {
	events := b.News()
	if m.N == 0 {
		b.delivered = append(b.delivered, events...)
		b.Introduce(events...)
		return
	}
	rand.New(rand.NewPCG(uint64(m.N), 0)).Shuffle(len(events), reflect.Swapper(events))
	b.send(rig.Sending{}, events...)
}
