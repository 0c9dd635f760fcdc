package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/stripesim"
)

// A chaosSize is how many purchases are made, and how often each fault is planned.
type chaosSize struct {
	purchases, kills, freezes, crashes, hangs, others int
}

var (
	fullChaos  = chaosSize{purchases: 50_000, kills: 45, freezes: 20, crashes: 4, hangs: 60, others: 160}
	shortChaos = chaosSize{purchases: 600, kills: 3, freezes: 2, crashes: 1, hangs: 2, others: 8}
)

type chaosReport struct {
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`

	Accounts      int   `json:"accounts"`
	Purchases     int64 `json:"purchases"` // paid Checkout Sessions
	Renewals      int64 `json:"renewals"`
	Refunds       int64 `json:"refunds"`
	Disputes      int64 `json:"disputes"`
	Cancellations int64 `json:"cancellations"`

	Faults       int64            `json:"faults"`
	FaultsByKind map[string]int64 `json:"faults_by_kind"`
	Fenced       int64            `json:"fenced"` // commits refused for a lost lease

	// These count accounts.
	Lost    int `json:"lost"`    // too few credits, or a missing receipt
	Doubled int `json:"doubled"` // too many credits, or a second receipt
	Stale   int `json:"stale"`   // another period end, or other features, than Stripe's
}

// A storm is one chaos run: the shop, Stripe, the buyers and the faults.
type storm struct {
	seed uint64
	sim  *stripesim.Sim
	*cluster
	*faults
	books

	purchases, renewals, refunds, disputes, cancellations atomic.Int64
}

func chaos(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	file := flags.String("json", "", "write the result to this `file`")
	seed := flags.Uint64("seed", 1, "fixes the buyers' stories and the plan of faults")
	short := flags.Bool("short", false, "a small run that still has every kind of fault")
	_ = flags.Parse(args) // It exits on an error.
	size := fullChaos
	if *short {
		size = shortChaos
	}

	began := time.Now()
	sim, err := stripesim.New(stripesim.Config{Seed: *seed, Catalog: shopCatalog, Events: billing.EventTypes()})
	if err != nil {
		return err
	}
	s := &storm{seed: *seed, sim: sim, faults: newFaults(), books: books{receipts: map[string]int{}}}
	s.cluster, err = startCluster(ctx, s)
	if err != nil {
		return err
	}
	defer s.close()

	say := func(what string) {
		fmt.Printf("%4.0f s  %6d purchases  %5d faults  %s\n", time.Since(began).Seconds(), s.purchases.Load(), s.total(), what)
	}
	if err := s.rage(ctx, size, say); err != nil {
		return err
	}
	say("healing")
	if err := s.judge(ctx); err != nil {
		return err
	}
	say("compared")

	report := chaosReport{
		Seed: *seed, Seconds: time.Since(began).Round(time.Second).Seconds(), Accounts: len(s.accounts),
		Purchases: s.purchases.Load(), Renewals: s.renewals.Load(), Refunds: s.refunds.Load(),
		Disputes: s.disputes.Load(), Cancellations: s.cancellations.Load(),
		Faults: s.total(), FaultsByKind: map[string]int64{}, Fenced: s.fenced.Load(),
	}
	report.Lost, report.Doubled, report.Stale = s.tally()
	var problems []error
	for _, f := range s.kinds {
		report.FaultsByKind[f.name] = f.fired.Load()
		fmt.Printf("%-20s %6d\n", f.name, f.fired.Load())
		if f.fired.Load() == 0 {
			problems = append(problems, fmt.Errorf("the fault %s never fired", f.name))
		}
	}
	fmt.Printf("%d accounts, %d commits fenced; lost %d, doubled %d, stale %d\n",
		report.Accounts, report.Fenced, report.Lost, report.Doubled, report.Stale)
	if report.Lost+report.Doubled+report.Stale > 0 {
		problems = append(problems, errors.New("some accounts differ from Stripe"))
	}
	return errors.Join(append(problems, s.crashes(), writeJSON(*file, report))...)
}

// rage runs the buyers and the faults until all purchases are made and every
// event that was not dropped is acknowledged.
func (s *storm) rage(ctx context.Context, size chaosSize, say func(string)) error {
	group, ctx := errgroup.WithContext(ctx)
	var planned atomic.Int64
	for i, steps := range s.plan(size) {
		planned.Add(1)
		group.Go(func() error {
			defer planned.Add(-1)
			return s.follow(ctx, steps, uint64(i), size.purchases)
		})
	}
	group.Go(func() error {
		for tenth := 1; tenth <= 10; tenth++ {
			if err := s.reach(ctx, size.purchases*tenth/10); err != nil {
				return err
			}
			say("")
		}
		return nil
	})
	for range shoppers {
		group.Go(func() error {
			// A fault must meet traffic, so the buyers stay until the last has fired.
			for s.purchases.Load() < int64(size.purchases) || planned.Load() > 0 {
				if err := s.shop(ctx); err != nil {
					return err
				}
			}
			s.calmDown()
			return nil
		})
	}
	return group.Wait()
}

func (s *storm) reach(ctx context.Context, purchases int) error {
	return until(ctx, 10*time.Minute, "more purchases", func() bool { return s.purchases.Load() >= int64(purchases) })
}

// until polls done.
func until(ctx context.Context, limit time.Duration, what string, done func() bool) error {
	for began := time.Now(); !done(); {
		if time.Since(began) > limit {
			return fmt.Errorf("waited %v for %s", limit, what)
		}
		if err := pause(ctx, 25*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
