package billing

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestShareIsExactAndFavoursTheBuyer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		full := rapid.Int64Range(0, math.MaxInt64).Draw(t, "full")
		amount := rapid.Int64Range(1, math.MaxInt64).Draw(t, "amount")
		kept := rapid.Int64Range(0, amount).Draw(t, "kept")
		want := new(big.Int).Mul(big.NewInt(full), big.NewInt(kept))
		want.Add(want, big.NewInt(amount-1)).Div(want, big.NewInt(amount))
		if got := share(full, kept, amount); got != want.Int64() {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

func TestWhatEachStatusTakes(t *testing.T) {
	for object, statuses := range map[string]map[string]int64{
		"refund": {"pending": 400, "requires_action": 400, "succeeded": 400, "failed": 1000, "canceled": 1000},
		"dispute": {
			"needs_response": 400, "under_review": 400, "lost": 400, "won": 1000, "prevented": 1000,
			"warning_needs_response": 1000, "warning_under_review": 1000, "warning_closed": 1000,
		},
	} {
		for status, want := range statuses {
			m := money{Amount: 1000}
			m.add([]reversal{{Object: object, Status: status, Amount: 600}})
			if got := (Policy{}).kept(m); got != want {
				t.Errorf("a %s that is %s leaves %d, want %d", object, status, got, want)
			}
		}
	}
	if got := (Policy{}).kept(money{Amount: 1000, Refunded: 300, Lost: 1020}); got != 0 {
		t.Errorf("reversals above the amount leave %d", got)
	}
}
