package triage_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/triagetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func newShop(t *testing.T) *triagetest.Shop {
	t.Parallel()
	return triagetest.New(t)
}

// must is for calls that no test expects to fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func each[T, F any](list []T, field func(T) F) []F {
	fields := make([]F, len(list))
	for i, v := range list {
		fields[i] = field(v)
	}
	return fields
}
