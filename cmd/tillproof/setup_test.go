package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
)

// TestMain puts this binary on the PATH as "tillproof".
func TestMain(m *testing.M) {
	testscript.Main(withPostgres{m}, map[string]func(){"tillproof": main})
}

type withPostgres struct{ *testing.M }

func (m withPostgres) Run() int { return pgtest.Run(m.M) }
