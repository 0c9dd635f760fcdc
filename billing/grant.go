package billing

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/internal/store"
)

// Grant returns how much to add now to a balance for which the whole payment is
// worth full: all of it at first, a negative amount after a refund, a positive
// one when a dispute is won. Fractions are rounded in the buyer's favour.
//
// The first full for a name is kept, so a later price list changes no history,
// and a name that the first run did not grant is worth nothing.
// Call Grant once for each name in every run of [Config.Payment].
func (p Payment) Grant(ctx context.Context, name string, full int64) (int64, error) {
	if p.grant == nil {
		return 0, errors.New("billing: Grant works only on the Payment given to Config.Payment")
	}
	return p.grant(ctx, name, full)
}

func (b *Billing[Tx]) applyPayment(ctx context.Context, tx Tx, p Payment, imported *money) error {
	if err := b.lockAccounts(ctx, tx, p.Account); err != nil {
		return err
	}
	var names []string
	p.grant = func(ctx context.Context, name string, full int64) (int64, error) {
		switch {
		case name == "" || full < 0:
			return 0, tillproof.Permanent(fmt.Errorf("billing: Grant(%q, %d) needs a name, and an amount of zero or more", name, full))
		case slices.Contains(names, name):
			return 0, tillproof.Permanent(fmt.Errorf("billing: Grant(%q) was called twice for one payment; add up the lines first", name))
		}
		names = append(names, name)
		grant := store.Grant{Payment: p.ID, Name: name, Account: p.Account, Full: full}
		// Most grants are made once and never change, which takes one statement.
		if p.First {
			grant.Kept = share(full, p.Kept, p.Amount)
			if added, err := b.store.ImportGrants(ctx, tx, []store.Grant{grant}); err != nil {
				return 0, err
			} else if added == 1 {
				return grant.Kept, nil
			}
		}
		// Import knows the money but not the price list, so what the earlier
		// handler gave is worked out here, the first time that it matters.
		if imported != nil {
			given := grant
			given.Kept = share(full, b.cfg.Policy.kept(*imported), imported.Amount)
			if _, err := b.store.ImportGrants(ctx, tx, []store.Grant{given}); err != nil {
				return 0, err
			}
		}
		if !p.First {
			grant.Full = 0 // A name that has no row by now was no part of the purchase.
		}
		return b.store.Grant(ctx, tx, grant, func(full int64) int64 { return share(full, p.Kept, p.Amount) })
	}
	return b.cfg.Payment(ctx, tx, p)
}
