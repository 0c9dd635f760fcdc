package conformance

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/rig"
	"github.com/tillproof/tillproof/internal/app"
	"github.com/tillproof/tillproof/internal/pgtemp"
)

// A localApp is the user's app as Serve runs it: one process, on a throwaway database.
type localApp struct {
	database *pgtemp.Server
	process  *app.Process
}

func startLocalApp(ctx context.Context, cfg *Config, at Served, j journal) (_ *localApp, err error) {
	wiring := rig.Wiring{Port: "0", StripeBase: at.Simulator, SecretKey: at.SecretKey, WebhookSecret: at.WebhookSecret}
	local := *cfg
	local.Database = "" // It is never opened here, so it may be anywhere.
	if err := rig.RefuseHarm(&local, false); err != nil {
		return nil, err
	}
	a := &localApp{}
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
	a.process, err = app.Start(app.Spec{Command: cfg.App.Start, Dir: cfg.Dir, Output: j, Env: func(port int) []string {
		wiring.Port = strconv.Itoa(port)
		return rig.Environment(cfg, wiring)
	}})
	if err != nil {
		return nil, err
	}
	return a, a.process.Ready(ctx)
}

// watch returns why the app will not run again.
func (a *localApp) watch(ctx context.Context) error {
	for tick := time.Tick(time.Second); ; {
		if err := a.process.Ready(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
	}
}

func (a *localApp) close() {
	if a.process != nil {
		a.process.Close()
	}
	a.database.Close()
}
