package main

import (
	"flag"
	"testing"

	"github.com/tillproof/tillproof/conformance"
)

var allModes = flag.Bool("all-modes", false, "run every check in all four modes, not only in the default one")

func TestSuite(t *testing.T) {
	modes := [][2]string{{"inline", "pgx"}, {"inbox", "sql"}}
	if *allModes {
		modes = append(modes, [2]string{"inline", "sql"}, [2]string{"inbox", "pgx"})
	}
	for i, m := range modes {
		options := conformance.Options{Seed: 1}
		if testing.Short() || i > 0 && !*allModes {
			options.Only = []string{"baseline", "remote-effects"}
		}
		t.Run(m[0]+"-"+m[1], func(t *testing.T) {
			t.Setenv("SAAS_MODE", m[0])
			t.Setenv("SAAS_DRIVER", m[1])
			conformance.Test(t, "tillproof.yaml", options)
		})
	}
}
