package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tillproof/tillproof/stripesim"
)

// A day is the load under which new purchases are timed.
type day struct {
	name     string
	inbox    bool
	replicas int
	renewals int
	types    []string // of the renewals' events; the shop acknowledges the others unread
}

func (b *billingBench) renewalDays(ctx context.Context) error {
	both := []string{"invoice.paid", "customer.subscription.updated"}
	for _, d := range []day{
		{"quiet day, inline", false, 1, 0, nil},
		{"quiet day, inbox", true, 1, 0, nil},
		{"renewal day, inline", false, 1, 10_000, both},
		{"renewal day, inbox", true, 1, 10_000, both},
		// Stripe pays invoices an hour after it moves their subscriptions on.
		{"invoices alone, inbox, 2 replicas", true, 2, 10_000, both[:1]},
	} {
		if err := b.withShop(ctx, func(s *liveShop) error { return b.renewalDay(ctx, s, d) }); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return nil
}

func (b *billingBench) renewalDay(ctx context.Context, s *liveShop, d day) error {
	s.config.Inbox = d.inbox
	if err := s.serve(ctx, d.replicas); err != nil {
		return err
	}
	var flood []*stripesim.Event
	for i := range d.renewals {
		p, _, err1 := s.buy(fmt.Sprint("old", i), "price_pro")
		events, err2 := s.renew(p)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		flood = append(flood, slices.DeleteFunc(events, func(e *stripesim.Event) bool { return !slices.Contains(d.types, e.Type) })...)
	}
	if d.inbox {
		if err := s.deliver(ctx, flood, 64, 0); err != nil {
			return err
		}
	} else if len(flood) > 0 {
		// Inline, the queue is at Stripe, which here keeps 200 deliveries waiting.
		flooding, stop := context.WithCancel(ctx)
		var stripe sync.WaitGroup
		defer stripe.Wait()
		defer stop()
		stripe.Go(func() { _ = s.deliver(flooding, flood, 200, 0) })
		if err := s.await(ctx, `select count(*) > 200 from tillproof.records`); err != nil {
			return err
		}
	}

	const renewed = `select count(*) from users where id like 'old%' and credits > 0`
	var before, after float64
	if err := s.pool.QueryRow(ctx, renewed).Scan(&before); err != nil {
		return err
	}
	began, limited := time.Now(), s.limited.Load()
	prices := []string{"price_pack", "price_pro"}
	times := [2][10]float64{}
	var buyers errgroup.Group
	for i := range len(times) * len(times[0]) {
		buyers.Go(func() (err error) {
			times[i%2][i/2], err = s.purchase(ctx, fmt.Sprint("new", i), prices[i%2])
			return err
		})
		time.Sleep(600 * time.Millisecond)
	}
	if err := errors.Join(buyers.Wait(), s.pool.QueryRow(ctx, renewed).Scan(&after)); err != nil {
		return err
	}
	for i, what := range []string{"pack", "signup"} {
		b.note(d.name, what+" median ms", medianOf(times[i][:], func(ms float64) float64 { return ms }))
		b.note(d.name, what+" worst ms", slices.Max(times[i][:]))
	}
	if d.renewals > 0 {
		b.note(d.name, "renewals/s", (after-before)/time.Since(began).Seconds())
		b.note(d.name, "429s", float64(s.limited.Load()-limited))
	}
	return nil
}
