package explore

import (
	"math/rand/v2"
	"slices"

	"github.com/tillproof/tillproof/conformance/internal/rig"
)

// A happening is a move at Stripe, with the events worth a mishap and what tends to follow it.
type happening struct {
	move   Move
	events []string
	then   []string
}

const (
	created = "customer.subscription.created"
	updated = "customer.subscription.updated"
	deleted = "customer.subscription.deleted"
	summary = "entitlements.active_entitlement_summary.updated"
	paid    = "invoice.paid"
)

// Names are repeated in the lists to make them likelier.
var (
	openings  = []string{"buy", "buy", "buy", "buy", "subscribe", "subscribe", "subscribe", "subscribe", "slow subscribe", "abandon", "delay", "free", "card", "stranger", "namesake", "unrelated", "other mode", "connected"}
	afterPack = []string{"buy", "buy", "refund", "refund", "refund", "dispute", "dispute", "subscribe"}
	afterPlan = []string{"renew", "renew", "decline", "give up", "change", "change", "cancel", "cancel", "cancel", "schedule", "subscribe", "entitle", "spend", "buy"}
	signUp    = []string{rig.SessionCompleted, created, paid, summary}
	refunded  = []string{"charge.refunded", "refund.created"}

	happenings = map[string]happening{
		"buy":     {Move{Do: "buy"}, []string{rig.SessionCompleted}, afterPack},
		"free":    {Move{Do: "buy", How: "free"}, []string{rig.SessionCompleted}, afterPack},
		"delay":   {Move{Do: "buy", How: "delayed"}, []string{rig.SessionCompleted}, []string{"clear", "clear", "bounce"}},
		"clear":   {Move{Do: "clear"}, []string{"checkout.session.async_payment_succeeded"}, openings},
		"bounce":  {Move{Do: "clear", How: "fails"}, []string{"checkout.session.async_payment_failed"}, openings},
		"card":    {Move{Do: "save-card"}, []string{rig.SessionCompleted}, openings},
		"refund":  {Move{Do: "refund"}, refunded, afterPack},
		"dispute": {Move{Do: "dispute"}, []string{"charge.dispute.created"}, []string{"win", "win", "lose"}},
		"win":     {Move{Do: "dispute", How: "won"}, []string{"charge.dispute.closed"}, afterPack},
		"lose":    {Move{Do: "dispute", How: "lost"}, []string{"charge.dispute.closed"}, openings},

		"subscribe":      {Move{Do: "subscribe"}, signUp, afterPlan},
		"slow subscribe": {Move{Do: "subscribe", How: "incomplete-first"}, append(signUp, updated), afterPlan},
		"abandon":        {Move{Do: "subscribe", How: "abandoned"}, []string{created}, []string{"subscribe"}},
		"renew":          {Move{Do: "renew"}, []string{paid, updated}, afterPlan},
		"decline":        {Move{Do: "renew", How: "fails"}, []string{"invoice.payment_failed", updated}, []string{"recover", "cancel"}},
		"give up":        {Move{Do: "renew", How: "unpaid"}, []string{updated}, []string{"buy"}},
		"recover":        {Move{Do: "recover"}, []string{paid, updated}, afterPlan},
		"change":         {Move{Do: "change-plan"}, []string{updated, summary}, afterPlan},
		"schedule":       {Move{Do: "cancel", How: "scheduled"}, []string{updated}, []string{"renew", "cancel"}},
		"cancel":         {Move{Do: "cancel"}, []string{deleted, summary}, []string{"subscribe", "buy"}},
		"entitle":        {Move{Do: "entitle"}, []string{summary}, []string{"entitle", "buy"}},
		"spend":          {Move{Do: "spend"}, []string{paid}, []string{"renew"}},

		"stranger":   {Move{Do: "elsewhere"}, nil, openings},
		"namesake":   {Move{Do: "elsewhere", How: "namesake"}, nil, openings},
		"unrelated":  {Move{Do: "elsewhere", How: "unrelated"}, nil, openings},
		"other mode": {Move{Do: "elsewhere", How: "other-mode"}, nil, openings},
		"connected":  {Move{Do: "elsewhere", How: "connected"}, nil, openings},
	}
)

type generator struct {
	*rand.Rand
	app *App
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

// Generate makes up the n-th story of a seed.
func (a *App) Generate(seed, n uint64) Story {
	g := generator{rand.New(rand.NewPCG(seed, n)), a}
	var lives [][][]Move
	for range pick(g, 1, 1, 2, 3) {
		lives = append(lives, pick(g, g.life, g.life, g.life, g.life, g.life, g.receipt, g.overtaking)())
	}
	// The accounts take turns at random, an episode at a time.
	var s Story
	for slices.ContainsFunc(lives, func(life [][]Move) bool { return len(life) > 0 }) {
		if account := g.IntN(len(lives)); len(lives[account]) > 0 {
			for _, m := range lives[account][0] {
				if m.Account = account; a.allows(m) {
					s.Moves = append(s.Moves, m)
				}
			}
			lives[account] = lives[account][1:]
		}
	}
	return s
}

// Outage makes up the n-th story in which events go missing and the app repairs.
func (a *App) Outage(seed, n uint64) Story {
	g := generator{rand.New(rand.NewPCG(seed, n)), a}
	moves := []Move{{Do: "buy"}}
	if a.Pack == nil || len(a.Plans) > 0 && n%3 == 0 {
		moves = []Move{{Do: "subscribe", N: g.IntN(2)}, {Do: "flush"}, {Do: "cancel"}}
	}
	moves = append(moves, Move{Do: "repair", How: []string{"lost", ""}[n%2]})
	for range g.IntN(2) {
		moves = append(moves, Move{Do: "repair"})
	}
	return Story{Moves: moves}
}

// receipt is a purchase with trouble around its remote call.
func (g generator) receipt() [][]Move {
	if !g.app.CallsRemote {
		return g.life()
	}
	first := Move{Do: "deliver", Event: rig.SessionCompleted}
	again := Move{Do: "again", Event: first.Event, How: pick(g, "twin", "late")}
	if g.IntN(3) > 0 {
		first.Fault, first.Remote, first.After = pick(g, "cut", "kill"), true, g.IntN(2) == 0
		again.How = "twin" // the keys must outlast the app's own retry
	}
	return [][]Move{{{Do: "buy"}, first, again}}
}

// overtaking is a subscription that ends while a worker is busy with an earlier change. Chance alone seldom lines that up.
func (g generator) overtaking() [][]Move {
	if len(g.app.Plans) == 0 {
		return g.life()
	}
	return [][]Move{{{Do: "subscribe"}, {Do: "flush"}}, {
		pick(g, Move{Do: "change-plan"}, Move{Do: "cancel", How: "scheduled"}),
		{Do: "deliver", Event: updated, Fault: pick(g, hold, hold, freeze), At: 1 + g.IntN(5), Over: 3},
		{Do: "flush"}, {Do: "cancel"}, {Do: "flush"},
	}}
}

// life is the episodes of one account.
func (g generator) life() (episodes [][]Move) {
	for _, do := range []string{"visit", "version", "tie"} {
		if g.IntN(6) == 0 {
			episodes = append(episodes, []Move{{Do: do, N: g.IntN(8)}})
		}
	}
	next := openings
	for left := 1 + g.IntN(4); left > 0; left-- {
		h := g.happening(next)
		episode := []Move{h.move}
		next = h.then
		if h.events != nil && g.IntN(3) > 0 {
			episode = append(episode, g.mishap(h)...)
		}
		if order := g.IntN(4); order > 0 { // else its events wait for the next episode's
			episode = append(episode, Move{Do: "flush", N: (order - 1) * g.IntN(500)})
		}
		episodes = append(episodes, episode)
	}
	return append(episodes, []Move{{Do: "flush", N: g.IntN(1000)}})
}

func (g generator) happening(from []string) happening {
	possible := slices.DeleteFunc(slices.Clone(from), func(name string) bool { return !g.app.allows(happenings[name].move) })
	if len(possible) == 0 {
		return g.happening(openings)
	}
	h := happenings[pick(g, possible...)]
	switch h.move.Do {
	case "refund":
		h.move.N = pick(g, 25, 33, 50, 100)
	case "entitle":
		h.move.N = pick(g, 11, 101)
	case "subscribe", "elsewhere":
		h.move.N = g.IntN(2)
	}
	return h
}

// mishap is something that goes wrong with one of a happening's events.
func (g generator) mishap(h happening) []Move {
	first := Move{Do: "deliver", Event: pick(g, h.events...)}
	second := pick(g, Move{Do: "again", Event: first.Event}, Move{Do: "again", Event: first.Event, How: "twin"}, Move{Do: "page"})
	at := 1 + g.IntN(pick(g, 4, 8, 14))
	switch roll := g.IntN(20); {
	case roll < 3:
		return []Move{first, second}
	case roll < 4:
		first.How, first.N = pick(g, "lost", "odd", "odd"), g.IntN(len(rig.Oddities))
		return []Move{first}
	case roll < 5:
		return []Move{{Do: "forge", Event: first.Event, N: g.IntN(len(rig.Forgeries))}}
	case roll < 12:
		first.Fault, first.At = pick(g, "cut", "cut", "error", "error", "kill", "kill", "429", "500", "hang"), at
		first.After = (first.Fault == "cut" || first.Fault == "kill") && g.IntN(2) == 0
		if faults[first.Fault] >= rig.RateLimit {
			first.At = 1 + g.IntN(3)
		}
		return []Move{first}
	}
	first.Fault, first.At = pick(g, hold, hold, hold, freeze), at
	during := []Move{second}
	if g.IntN(2) == 0 {
		during = []Move{{Do: "flush"}, g.happening(h.then).move, {Do: "flush"}}
	}
	first.Over = len(during)
	return append([]Move{first}, during...)
}
