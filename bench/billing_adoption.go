package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tillproof/tillproof/billing"
	"github.com/tillproof/tillproof/postgres"
)

func (b *billingBench) adoptions(ctx context.Context) error {
	for _, customers := range []int{100, 5000} {
		if err := b.withShop(ctx, func(s *liveShop) error { return b.adoption(ctx, s, customers) }); err != nil {
			return err
		}
	}
	return nil
}

// adoption imports and audits a shop where four in five bought a pack, the fifth
// subscribed, and one in fifty had a refund.
func (b *billingBench) adoption(ctx context.Context, s *liveShop, customers int) error {
	s.behind.Store(int64(time.Hour))
	for i := range customers {
		price := "price_pack"
		if i%5 == 0 {
			price = "price_pro"
		}
		p, events, err := s.buy(fmt.Sprint("old", i), price)
		if err == nil && i%50 == 1 {
			_, err = s.sim.Refund(p.Charge, 200)
		}
		if err != nil {
			return err
		}
		for _, e := range events {
			s.sim.Delivered(e)
		}
	}
	s.behind.Store(0)
	operator, err := billing.NewOperator(postgres.New(s.pool), s.config)
	if err != nil {
		return err
	}
	timed := func(what string, fn func() error) error {
		began, reads := time.Now(), s.sim.Reads()
		err := fn()
		which := fmt.Sprintf("%s, %d customers", what, customers)
		b.note(which, "seconds", time.Since(began).Seconds())
		b.note(which, "reads", float64(s.sim.Reads()-reads))
		return err
	}
	var imported billing.ImportReport
	var audited billing.AuditReport
	err = errors.Join(
		timed("import", func() (err error) { imported, err = operator.Import(ctx, billing.ImportOptions{}); return err }),
		timed("audit", func() (err error) { audited, err = operator.Audit(ctx, billing.AuditOptions{}); return err }),
	)
	if err == nil && (imported.Imported != customers || audited.Payments != customers || len(audited.Differences) > 0) {
		err = fmt.Errorf("of %d payments, %d were imported and %d audited, with %d differences",
			customers, imported.Imported, audited.Payments, len(audited.Differences))
	}
	return err
}
