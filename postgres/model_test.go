package postgres_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tillproof/tillproof/internal/store"
)

// A modelSubject is the lease protocol for one subject, in the plainest terms.
type modelSubject struct {
	unsettled []string // the causes of its signals, oldest first
	holder    *modelClaim
	waiting   bool // for a lease or a backoff to end
	parked    bool
}

type modelClaim struct {
	store.Claim
	covers int // the signals stored before it
}

// testModel plays random histories, in which any claim ever made may act at any
// later time, against the store and the model.
func (f fixture[Tx]) testModel(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "15", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if given := flag.Lookup(name); given.Value.String() == given.DefValue {
			noError(t, flag.Set(name, value))
		}
	}
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		f.exec(t, `delete from tillproof.work; delete from tillproof.signals; delete from tillproof.keys`)
		subject := store.Subject{Kind: "k", Key: "x"}
		var m modelSubject
		var claims []*modelClaim
		var causes []string
		effects := 0

		claimed := func(t *rapid.T, got []store.Claim, err error, want bool) {
			noError(t, err)
			same(t, len(got) == 1, want)
			if want {
				m.holder, m.waiting = &modelClaim{got[0], len(m.unsettled)}, true
				claims = append(claims, m.holder)
			}
		}
		// act has one of the last few claims do something that only the holder may.
		act := func(t *rapid.T, do func(store.Claim) error) (held bool) {
			if len(claims) == 0 {
				t.Skip()
			}
			c := rapid.SampledFrom(claims[max(0, len(claims)-3):]).Draw(t, "claim")
			err := do(c.Claim)
			if held = c == m.holder; held && err != nil || !held && !errors.Is(err, store.ErrLeaseLost) {
				t.Fatalf("held: %v, but got %v", held, err)
			}
			return held
		}
		free := func() bool { return len(m.unsettled) > 0 && !m.parked }

		t.Repeat(map[string]func(*rapid.T){
			"signal": func(t *rapid.T) {
				cause, ride := fmt.Sprint("evt_", len(causes)), rapid.Bool().Draw(t, "claim")
				got, err := f.signal(store.Signal{Subject: subject, Cause: cause, Claim: ride})
				causes, m.unsettled = append(causes, cause), append(m.unsettled, cause)
				m.parked, m.waiting = false, m.waiting && m.holder != nil
				claimed(t, got, err, ride && len(m.unsettled) == 1)
			},
			"claim": func(t *rapid.T) {
				got, err := f.Claim(ctx, []store.Room{{Kind: "k", Any: 1}}, true, time.Hour)
				claimed(t, got, err, free() && !m.waiting)
			},
			"seize": func(t *rapid.T) {
				got, err := f.Seize(ctx, []store.Subject{subject}, time.Hour)
				claimed(t, got, err, free() && (m.holder == nil || !m.waiting))
			},
			"time passes": func(t *rapid.T) {
				f.exec(t, `update tillproof.work set run_at = now()`)
				m.waiting = false
			},
			"renew": func(t *rapid.T) {
				if act(t, func(c store.Claim) error { return f.Renew(ctx, c, time.Hour) }) {
					m.waiting = true
				}
			},
			"commit": func(t *rapid.T) {
				settle := rapid.Bool().Draw(t, "settle")
				held := act(t, func(c store.Claim) error {
					opts := patient
					opts.Keys = []string{fmt.Sprint(effects)}
					return f.Commit(ctx, opts, func(_ Tx, first []string) (store.Finish, error) {
						same(t, first, opts.Keys) // No fenced write has left its key behind.
						return store.Finish{Claims: []store.Claim{c}, Settle: settle}, nil
					})
				})
				if held {
					effects++
				}
				if held && settle {
					m = modelSubject{unsettled: m.unsettled[m.holder.covers:]}
				}
			},
			"release": func(t *rapid.T) {
				outcome := rapid.SampledFrom([]store.Outcome{store.Retry, store.Parked, store.Ignored}).Draw(t, "outcome")
				if !act(t, func(c store.Claim) error {
					return f.Release(ctx, store.Release{Claim: c, Outcome: outcome, Error: "x", Delay: time.Hour})
				}) {
					return
				}
				switch {
				case outcome == store.Ignored:
					m = modelSubject{unsettled: m.unsettled[m.holder.covers:]}
				case m.holder.covers < len(m.unsettled):
					m = modelSubject{unsettled: m.unsettled}
				default:
					m = modelSubject{unsettled: m.unsettled, waiting: true, parked: outcome == store.Parked}
				}
			},
			"": func(t *rapid.T) {
				// Signals settle in order, so the two at the boundary tell all.
				settled := len(causes) - len(m.unsettled)
				for i := max(0, settled-1); i < min(len(causes), settled+1); i++ {
					var want []store.Pending
					if i == settled {
						held := m.holder != nil
						want = append(want, store.Pending{Subject: subject, Held: held && m.waiting, BackingOff: !held && m.waiting, Parked: m.parked})
					}
					got, err := f.Pending(ctx, causes[i])
					noError(t, err)
					same(t, got, want)
				}
			},
		})
	})
}

// testContention races workers whose leases end at once. Each moves a version on,
// signals, and copies the version under a lease. The copy must never go back,
// and once a signal is settled the copy must be at least as new.
func (f fixture[Tx]) testContention(t *testing.T) {
	f.exec(t, `create table copy as select 0::bigint as version`)
	subject := store.Subject{Kind: "k", Key: "hot"}
	var version atomic.Int64
	work := func(ctx context.Context, lease time.Duration) error {
		claims, err := f.Seize(ctx, []store.Subject{subject}, lease)
		if len(claims) == 0 {
			return err
		}
		read := version.Load()
		var before int64
		err = f.Commit(ctx, patient, func(tx Tx, _ []string) (store.Finish, error) {
			return store.Finish{Claims: claims, Settle: true}, errors.Join(
				f.query(tx, `select version from copy for update`, &before),
				f.query(tx, fmt.Sprintf(`update copy set version = %d returning 1`, read), new(int)))
		})
		if errors.Is(err, store.ErrLeaseLost) {
			return nil
		}
		if err == nil && before > read {
			return fmt.Errorf("version %d overwrote %d", read, before)
		}
		return err
	}
	concurrently(t, 6, func(int) error {
		ctx := t.Context()
		for range 10 {
			mine := version.Add(1)
			cause := fmt.Sprint("race_", mine)
			if _, err := f.signal(store.Signal{Subject: subject, Cause: cause}); err != nil {
				return err
			}
			// The lease grows, so that someone finishes on however slow a machine.
			for lease := time.Millisecond; ; lease = min(lease+lease/4, time.Minute) {
				pending, err := f.Pending(ctx, cause)
				if err == nil && len(pending) == 0 {
					break
				}
				if err := errors.Join(err, work(ctx, lease)); err != nil {
					return err
				}
			}
			var copied int64
			if err := f.admin.QueryRow(ctx, `select version from copy`).Scan(&copied); err != nil || copied < mine {
				return errors.Join(err, fmt.Errorf("signal %d is settled, but the copy is at %d", mine, copied))
			}
		}
		return nil
	})
}
