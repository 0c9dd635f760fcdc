package billing

import (
	"context"
	"fmt"
	"time"

	"github.com/tillproof/tillproof"
)

// A Payment is a paid Checkout Session in payment mode, or a paid invoice of a
// subscription. Free orders and a trial's invoice of zero count as paid.
type Payment struct {
	// ID is the session (cs_…) or the invoice (in_…). Build outbox keys from it.
	ID      string
	Account string

	// First is true on exactly one committed call, and never for a payment that
	// was imported. Send receipts and ship goods on it, if Kept allows.
	First bool

	// Customer is empty for a guest. Email is as the buyer typed it.
	Customer, Email string

	// Subscription and Reason, the invoice's billing_reason, are empty for a
	// one-time purchase.
	Subscription, Reason string

	// Metadata is the session's, or the subscription's when it was invoiced.
	Metadata map[string]string

	// Lines are what was bought. The charges and credits for part of a period,
	// which a change of plan makes, are apart in Prorations, so that adding up
	// Lines never gives two plans' allowances.
	Lines, Prorations []Line

	// Amount is what was paid, in the currency's smallest unit, and Kept is what
	// refunds and disputes leave of it under [Config.Policy].
	Amount, Kept int64
	Currency     string

	// Time is when an invoice was paid, or a session's charge was made.
	Time time.Time

	grant func(ctx context.Context, name string, full int64) (int64, error)
}

// A Line is one item of a [Payment].
type Line struct {
	Price, Product string
	Quantity       int64
	Amount         int64 // before discounts; zero during a trial

	// PeriodStart and PeriodEnd bound what an invoice's line pays for. Invoices
	// can arrive in any order, so compare them before resetting an allowance.
	PeriodStart, PeriodEnd time.Time
}

// syncPayment brings one payment up to date, under its lease.
func (b *Billing[Tx]) syncPayment(ctx context.Context, w *tillproof.Work[Tx]) error {
	if !b.scope.Payments {
		return fmt.Errorf("%w: there is no Config.Payment", tillproof.ErrIgnored)
	}
	r := b.stripe.reader(w.Priority)
	s, err := r.sale(ctx, w.Key)
	if err != nil {
		return err
	}
	if len(s.elsewhere) > 0 {
		for _, object := range s.elsewhere {
			w.Signal(b.scope.signals(object, w.Priority)...)
		}
		return nil
	}
	last, err := load[paymentState](ctx, b.store, kindPayment, w.Key)
	if err != nil {
		return err
	}

	p := s.Payment
	p.Amount, p.Kept = s.money.Amount, b.cfg.Policy.kept(s.money)
	state := last.value
	p.First = !state.granted()
	if p.First && !state.InFlight && p.Time.Before(b.cfg.Since) {
		return tillproof.Permanent(fmt.Errorf("billing: %s was paid before Config.Since, so it may have been granted already; run tillproof import", p.ID))
	}
	changed := p.First || p.Kept != state.Kept
	if !p.First && !state.Applied {
		changed = p.Kept != b.cfg.Policy.kept(*state.Imported)
	}
	if !changed && s.money == state.money {
		return nil
	}
	if changed && last.account == "" && p.Subscription != "" {
		if s.origins, err = b.invoiceOrigins(ctx, r, p); err != nil {
			return err
		}
	}

	return w.Commit(ctx, func(ctx context.Context, tx Tx) error {
		next := last
		next.customer, next.value.money = p.Customer, s.money
		// A refund goes to the account that had the grant, whatever Account says by now.
		if changed && next.account == "" {
			if next.account, _, err = b.findAccount(ctx, tx, s.buyer, s.origins); err != nil {
				return err
			}
			next.value.NotOurs = next.account == ""
		}
		if changed && next.account != "" {
			p.Account = next.account
			imported := state.Imported
			if state.Applied {
				imported = nil // Its grants have been worked out.
			}
			if err := b.applyPayment(ctx, tx, p, imported); err != nil {
				return err
			}
			next.value.Applied, next.value.Kept = true, p.Kept
		}
		return b.store.Put(ctx, tx, next.encode(kindPayment))
	})
}
