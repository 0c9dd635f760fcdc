package conformance

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/rig"
	"github.com/tillproof/tillproof/internal/app"
	"github.com/tillproof/tillproof/internal/pgtemp"
)

// A localApp is the user's app as Serve runs it: one process, on a throwaway database.
type localApp struct {
	database *pgtemp.Server
	process  *app.Process
	journal  journal
}

func startLocalApp(ctx context.Context, cfg *Config, at Served, j journal) (_ *localApp, err error) {
	wiring := rig.Wiring{Port: "0", StripeBase: at.Simulator, SecretKey: at.SecretKey, WebhookSecret: at.WebhookSecret}
	for _, pair := range rig.Environment(cfg, wiring) {
		if name, value, _ := strings.Cut(pair, "="); strings.Contains(value, "k_live_") {
			return nil, fmt.Errorf("%s holds a live Stripe key, which the app would inherit; unset it, the simulator needs no key", name)
		}
	}
	a := &localApp{journal: j}
	j.say("starting PostgreSQL")
	if a.database, err = pgtemp.Start(ctx, pgtemp.Options{}); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			a.close()
		}
	}()
	wiring.Database = a.database.URL()
	if cfg.App.Setup != "" {
		j.say("running app.setup")
		if out, err := app.Command(ctx, cfg.App.Setup, cfg.Dir, rig.Environment(cfg, wiring)).CombinedOutput(); err != nil {
			return nil, app.WithOutput(fmt.Errorf("app.setup failed (%w)", err), string(out))
		}
	}
	j.say("starting the app")
	a.process, err = app.Start(app.Spec{Command: cfg.App.Start, Dir: cfg.Dir, Env: func(port int) []string {
		wiring.Port = strconv.Itoa(port)
		return rig.Environment(cfg, wiring)
	}})
	if err != nil {
		return nil, err
	}
	return a, a.process.Ready(ctx)
}

// watch passes on what the app prints, and returns why it will not run again.
func (a *localApp) watch(ctx context.Context) error {
	for shown := ""; ; {
		output := a.process.Output()
		output = output[:strings.LastIndex(output, "\n")+1]
		for line := range strings.Lines(unseen(shown, output)) {
			a.journal.say("app      %s", strings.TrimRight(line, "\r\n"))
		}
		shown = output
		if err := a.process.Ready(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// unseen is what follows shown in output. Both are the end of one stream, which loses its start as it grows.
func unseen(shown, output string) string {
	for !strings.HasPrefix(output, shown) {
		shown = shown[1:]
	}
	return output[len(shown):]
}

func (a *localApp) close() {
	if a.process != nil {
		a.process.Close()
	}
	a.database.Close()
}
