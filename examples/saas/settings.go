package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tillproof/tillproof"
)

// settings come from the environment; README.md lists them.
type settings struct {
	databaseURL, driver       string
	apiKey, apiBase, secret   string
	listen, publicURL, mailer string
	inbox                     bool
	rateLimit                 int
	tuning                    tillproof.Tuning
}

func readSettings() (s settings, err error) {
	port := cmp.Or(os.Getenv("PORT"), "8080")
	s = settings{
		databaseURL: os.Getenv("DATABASE_URL"),
		driver:      cmp.Or(os.Getenv("SAAS_DRIVER"), "pgx"),
		apiKey:      os.Getenv("STRIPE_SECRET_KEY"),
		apiBase:     os.Getenv("STRIPE_API_BASE"),
		secret:      os.Getenv("STRIPE_WEBHOOK_SECRET"),
		listen:      "127.0.0.1:" + port,
		publicURL:   "http://127.0.0.1:" + port,
		mailer:      os.Getenv("SAAS_MAILER_URL"),
	}
	for _, name := range []string{"DATABASE_URL", "STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET", "SAAS_MAILER_URL"} {
		if os.Getenv(name) == "" {
			return s, fmt.Errorf("%s is not set", name)
		}
	}
	mode := cmp.Or(os.Getenv("SAAS_MODE"), "inline")
	if s.inbox = mode == "inbox"; !s.inbox && mode != "inline" {
		return s, fmt.Errorf("SAAS_MODE is %q, not inline or inbox", mode)
	}
	if s.rateLimit, err = strconv.Atoi(cmp.Or(os.Getenv("SAAS_RATE_LIMIT"), "0")); err != nil {
		return s, fmt.Errorf("SAAS_RATE_LIMIT: %w", err)
	}
	// Production keeps the defaults. A test wants stuck work taken up sooner.
	if value := os.Getenv("SAAS_RECOVERY"); value != "" {
		recovery, err := time.ParseDuration(value)
		if err != nil {
			return s, fmt.Errorf("SAAS_RECOVERY: %w", err)
		}
		s.tuning = tillproof.Tuning{
			Lease: recovery * 6 / 10, Wait: recovery, Poll: recovery / 20,
			Backoff: recovery / 20, MaxBackoff: recovery * 3 / 10,
		}
	}
	return s, nil
}
