package specimens

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

// Main runs "setup NAME", "serve NAME" or "repair NAME" for the named specimen.
func Main(args []string) error {
	commands := map[string]func(*app, context.Context) error{
		"setup":  (*app).setup,
		"serve":  (*app).serve,
		"repair": (*app).repair,
	}
	if len(args) != 2 || commands[args[0]] == nil {
		return errors.New("want setup, serve or repair, and then a specimen's name")
	}
	s, ok := Find(args[1])
	if !ok {
		return fmt.Errorf("no specimen is named %q", args[1])
	}
	for _, name := range []string{"DATABASE_URL", "STRIPE_API_BASE", "STRIPE_SECRET_KEY", "STRIPE_WEBHOOK_SECRET"} {
		if os.Getenv(name) == "" {
			return fmt.Errorf("%s is not set", name)
		}
	}
	a, err := newApp(s, os.Getenv)
	if err != nil {
		return err
	}
	defer a.db.close()
	return commands[args[0]](a, context.Background())
}

func (a *app) serve(ctx context.Context) error {
	if a.background != nil {
		go a.background(ctx)
	}
	server := http.Server{
		Addr:              net.JoinHostPort("127.0.0.1", os.Getenv("PORT")),
		Handler:           a.routes(),
		ReadHeaderTimeout: time.Minute,
	}
	return server.ListenAndServe()
}
