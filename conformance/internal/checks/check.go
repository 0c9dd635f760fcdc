// Package checks holds the checks, one to a file, and turns their trials into verdicts.
package checks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
	"github.com/tillproof/tillproof/stripesim"
)

// A check is one row of the table in docs/checks.md.
type check struct {
	id    string
	holds string // the reason for a PASS
	fix   string
	wave  wave
	run   func(*play)
}

// Checks of one wave run together.
type wave int

const (
	gentle  wave = iota // they leave the processes alone
	violent             // a kill or a freeze would hit other trials' work too
	last                // repair heals every account
)

var all = []*check{
	baseline, signature, duplicateDelivery, twinEvents, successPageRace,
	persistenceFailure, bookkeepingFailure, crashRecovery, staleEvent,
	concurrentUpdates, entitlementPaging, oneTimePayment, staleWorker,
	remoteEffects, repeatPurchase, delayedPayment, subscriptionCredits,
	multipleSubscriptions, failedRenewal, refunds, disputes, unlinkedCustomer,
	foreignEvents, apiVersions, stripeErrors, missedEvents, envelope,
}

type (
	story = func(*rig.Trial)
	event = *stripesim.Event
	pay   = stripesim.PayOptions
)

// A play is one check being run.
type play struct {
	*suite
	*check
	wg sync.WaitGroup

	mu      sync.Mutex
	trials  []*trial
	skipped string   // why it cannot pass
	notes   []string // what a pass leaves unproven

	afterwards func() // runs when all trials have ended
}

// A trial is a story and how it went.
type trial struct {
	*rig.Trial
	name  string
	story story
	item  *config.Item // in baseline, what it buys
	done  chan struct{}

	control  *trial        // the same story without the fault
	excuse   string        // on a control: what it means if this fails
	optional bool          // the check can pass without it
	late     bool          // it came right, but only after its time was up
	deferred time.Duration // how long the app was seen to put the work off
	rerun    *trial
}

// trial starts a story on a fresh account.
func (p *play) trial(name string, s story, options ...func(*trial)) *trial {
	t := &trial{name: name, story: s, done: make(chan struct{})}
	for _, option := range options {
		option(t)
	}
	p.mu.Lock()
	p.trials = append(p.trials, t)
	p.mu.Unlock()
	p.wg.Go(func() {
		defer close(t.done)
		t.Trial = p.perform(s, false)
	})
	return t
}

// control starts a story without its fault. If it fails, owner is the check to look at.
func (p *play) control(owner *check, name string, s story) func(*trial) {
	return p.premise(fmt.Sprintf("%q goes wrong without any fault; see %s", name, owner.id), name, s)
}

// premise starts a story that must go right for other trials to mean anything.
func (p *play) premise(excuse, name string, s story) func(*trial) {
	control := p.trial(name, s, func(t *trial) { t.excuse = excuse })
	return func(t *trial) { t.control = control }
}

func optional(t *trial) { t.optional = true }

// wait returns once the trial has ended.
func (t *trial) wait() *trial {
	<-t.done
	return t
}

// lacks keeps the check from passing if something is missing, and reports whether it is.
func (p *play) lacks(missing bool, format string, args ...any) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if missing && p.skipped == "" {
		p.skipped = fmt.Sprintf(format, args...)
	}
	return missing
}

// leaves names something that a pass does not prove.
func (p *play) leaves(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

// maxOrders is every order of four events. Of more, the seed picks this many.
const maxOrders = 24

// everyOrder runs a story once for each order of the events that it returns.
func (p *play) everyOrder(name string, s func(*rig.Trial) []event) {
	var once sync.Once
	p.trial(name+", in order", func(t *rig.Trial) {
		events := s(t)
		once.Do(func() {
			for _, order := range orders(len(events), p.seed) {
				p.trial(fmt.Sprintf("%s, in the order %s", name, ordinals(order)), func(t *rig.Trial) {
					events := s(t)
					if len(events) != len(order) {
						t.Skip("the same story made %d events, and then %d", len(order), len(events))
					}
					for _, i := range order {
						t.Deliver(events[i])
					}
				})
			}
		})
		t.Deliver(events...)
	})
}

// orders lists permutations of 0..n-1, leaving out the natural one and never the reverse.
func orders(n int, seed uint64) (perms [][]int) {
	total := 1
	natural := make([]int, n)
	for i := range n {
		natural[i], total = i, min(total*(i+1), maxOrders)
	}
	reverse := slices.Clone(natural)
	slices.Reverse(reverse)
	random := rand.New(rand.NewPCG(seed, uint64(n)))
	perms = [][]int{natural}
	for next := reverse; len(perms) < total; next = random.Perm(n) {
		if !slices.ContainsFunc(perms, func(p []int) bool { return slices.Equal(p, next) }) {
			perms = append(perms, next)
		}
	}
	return perms[1:]
}

func ordinals(order []int) (s string) {
	for _, i := range order {
		s += fmt.Sprint("-", i+1)
	}
	return s[1:]
}

// holdBack delivers the trial's news, but for the types that start with one of the prefixes, which it returns.
func holdBack(t *rig.Trial, prefixes ...string) []event {
	held, rest := rig.Split(t.News(), prefixes...)
	t.Introduce(rest...)
	return held
}

// Prefixes of event types.
const (
	subscriptionEvents = "customer.subscription."
	entitlementEvents  = "entitlements."
	sessionEvents      = "checkout.session."
	invoiceEvents      = "invoice"
)
