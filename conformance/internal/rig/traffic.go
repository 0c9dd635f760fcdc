package rig

import (
	"encoding/hex"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/report"
	"github.com/tillproof/tillproof/stripesim"
)

// traffic is what the rig knows of the app's round trips and Stripe calls.
//
// It knows nothing of their meaning. An op belongs to the trials whose ids it
// or its transaction mentions; one that mentions none is taken to belong to
// the trial on stage.
type traffic struct {
	owners map[string]*Trial // by the random tail of an id
	staged *Trial            // has the stage to itself
	actor  *Trial            // is running an action

	lastNews time.Time // when the app last did something new for any trial

	trips, stripeCalls int
	ownTrips           int             // made to answer a trial's request
	gap                string          // a route that the simulator lacks, called for nobody known
	accepted           map[string]bool // event types that have had a 2xx
	pageLoads          int
	pageError          error
	answers            map[int]string // each status that a delivery has had, with its body
}

func newTraffic() traffic {
	return traffic{owners: map[string]*Trial{}, accepted: map[string]bool{}, answers: map[int]string{}}
}

// An op is one database round trip or Stripe call.
type op struct {
	statement
	in     *instance
	sum    uint64 // of the whole request
	owners []*Trial
	before Point // for the trial on stage
	after  Point
	steps  map[*Trial]*report.Step

	pid                   uint32
	inTx, committed, lost bool

	call   *stripesim.Call
	remote string // the `remote` pattern that it matches
}

var sumSeed = maphash.MakeSeed()

// minID is the shortest run of letters and digits taken for an id: the last group of a UUID.
const minID = 12

func alnum(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// own makes ops that mention one of ids belong to t. The caller holds r.mu.
func (r *Rig) own(t *Trial, ids ...string) {
	for _, id := range ids {
		id, _, _ = strings.Cut(id, "@")
		if tail := id[strings.LastIndexAny(id, "_-")+1:]; len(tail) >= minID && r.owners[tail] == nil {
			r.owners[tail] = t
			t.ids = append(t.ids, tail)
		}
	}
}

func (r *Rig) attribute(o *op, data [][]byte) {
	add := func(t *Trial) {
		if t != nil && !slices.Contains(o.owners, t) {
			o.owners = append(slices.Clip(o.owners), t)
		}
	}
	for _, value := range data {
		if len(value) == 16 { // perhaps a binary UUID
			add(r.owners[hex.EncodeToString(value[16-minID/2:])])
		}
		start := 0
		for i := 0; i <= len(value); i++ {
			if i < len(value) && alnum(value[i]) {
				continue
			}
			if i-start >= minID {
				add(r.owners[string(value[start:i])])
			}
			start = i + 1
		}
	}
}

// concerned lists the trials that an op counts for.
func (r *Rig) concerned(o *op) []*Trial {
	if len(o.owners) == 0 && r.staged != nil {
		return []*Trial{r.staged}
	}
	return o.owners
}

// begin is called before an op is forwarded, and says what is to happen to it.
func (r *Rig) begin(o *op, request [][]byte) Fault {
	for _, part := range request {
		o.sum = 31*o.sum + maphash.Bytes(sumSeed, part)
	}
	r.mu.Lock()
	r.attribute(o, request)
	if o.call == nil {
		r.trips++
		if slices.ContainsFunc(o.owners, func(t *Trial) bool { return t.flying > 0 }) {
			r.ownTrips++
		}
	}
	hit := r.pass(o, false)
	r.mu.Unlock()

	f := hit.strike(o)
	if f != NoFault && o.call != nil {
		return f // it goes no further
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for t := range o.steps {
		if len(o.owners) > 0 || t.seen[site{key: o.key}] == 1 { // a poller is not at work for the trial
			t.ops[o] = true
		}
	}
	return f
}

// end is called once an op's reply is computed, and says what is to happen to that.
func (r *Rig) end(o *op, reply [][]byte, result string) Fault {
	r.mu.Lock()
	for t := range o.steps {
		delete(t.ops, o)
	}
	if o.lost {
		r.mu.Unlock()
		return NoFault
	}
	r.attribute(o, reply)
	hit := r.pass(o, true)
	for _, step := range o.steps {
		step.Result = result
	}
	var rec *recording
	if t := r.staged; t != nil && o.after.key != "" {
		rec = t.recording
	}
	r.mu.Unlock()

	if rec != nil {
		rec.add(o)
	}
	return hit.strike(o)
}

// pass notes one side of an op in each trial that it concerns, and returns the trap that it springs.
func (r *Rig) pass(o *op, after bool) (hit *trap) {
	now, own := time.Now(), len(o.owners) > 0
	for _, t := range r.concerned(o) {
		if t.observing > 0 {
			continue
		}
		site := site{key: o.key, after: after, own: own}
		t.seen[site]++
		if t.seen[site] == 1 { // polling is no news
			t.news++
			if own {
				r.lastNews = now
				clear(t.repeats)
			}
		} else if own && after {
			t.repeats[o.sum]++
		}
		if own {
			if t.flying == 0 {
				t.lag = max(t.lag, now.Sub(t.active))
			}
			t.active = now
		}
		if o.steps[t] == nil {
			if o.steps == nil {
				o.steps = map[*Trial]*report.Step{}
			}
			o.steps[t] = o.step()
			if own || t.seen[site] == 1 {
				t.log.detail(o.steps[t])
			}
		}
		at := Point{site: site, nth: t.seen[site]}
		if t == r.staged {
			if after {
				o.after = at
			} else {
				o.before = at
			}
		}
		if hit == nil && t.trap.springs(o, at) {
			hit = t.trap
			t.log.fault(o.steps[t], hit.describe(o, after))
		}
	}
	return hit
}

func (o *op) step() *report.Step {
	step := &report.Step{From: o.in.name, To: report.Database, Text: o.text, Detail: true}
	if o.call != nil {
		step.To = report.Stripe
	}
	return step
}
