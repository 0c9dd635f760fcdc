package rig

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tillproof/tillproof/internal/app"
	"github.com/tillproof/tillproof/internal/pgproxy"
)

// An instance is one process of the app. It has a proxy and a Stripe address
// of its own, so that every round trip tells which process made it.
type instance struct {
	name    string
	proxy   *pgproxy.Proxy
	env     []string // for commands that are not the server
	stripe  string
	process *app.Process // nil when attached to a running app
}

func (r *Rig) wire(name, database string) (*instance, error) {
	const anyPort = "127.0.0.1:0"
	in := &instance{name: name}
	var err error
	if in.proxy, err = pgproxy.Listen(cmp.Or(r.Config.DatabaseListen, anyPort), database, r.databaseHooks(in)); err != nil {
		return nil, fmt.Errorf("database proxy: %w", err)
	}
	r.closers = append(r.closers, func() { in.proxy.Close() })

	listener, err := net.Listen("tcp", cmp.Or(r.Config.Stripe.Listen, anyPort))
	if err != nil {
		return nil, fmt.Errorf("stripe.listen: %w", err)
	}
	server := &http.Server{Handler: r.sim.Handler(r.stripeHooks(in))}
	go func() { _ = server.Serve(listener) }()
	r.closers = append(r.closers, func() { _ = server.Close() })
	in.stripe = "http://" + listener.Addr().String()
	in.env = r.env(in, 0)
	return in, nil
}

func (r *Rig) env(in *instance, port int) []string {
	return Environment(r.Config, Wiring{
		Port: strconv.Itoa(port), Database: in.proxy.URL(),
		StripeBase: in.stripe, SecretKey: r.sim.APIKey(), WebhookSecret: r.sim.WebhookSecret(),
	})
}

func (r *Rig) setUp() error {
	out, err := app.Command(r.ctx, r.Config.App.Setup, r.Config.Dir, r.instances[0].env).CombinedOutput()
	if err != nil {
		return cmp.Or(r.Err(), app.WithOutput(fmt.Errorf("app.setup failed (%w)", err), string(out)))
	}
	return nil
}

func (r *Rig) launch(in *instance) (err error) {
	if !r.Managed() {
		return r.attach()
	}
	in.process, err = app.Start(app.Spec{
		Command: r.Config.App.Start,
		Dir:     r.Config.Dir,
		Env:     func(port int) []string { return r.env(in, port) },
	})
	if err != nil {
		return err
	}
	return in.process.Ready(r.ctx)
}

// attach waits for an app that somebody else starts, perhaps only now that its database is there.
func (r *Rig) attach() error {
	for deadline := time.Now().Add(30 * time.Second); ; {
		_, _, err := r.sim.Send(r.ctx, r.client, r.url(nil)+r.Config.App.Webhook, nil, "")
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) || !r.Sleep(100*time.Millisecond) {
			return cmp.Or(r.Err(), fmt.Errorf("app.url: nothing answers at %s: %w", r.Config.App.URL, err))
		}
	}
}

func (r *Rig) url(in *instance) string {
	if !r.Managed() {
		return strings.TrimSuffix(r.Config.App.URL, "/")
	}
	return in.process.URL()
}

// ready waits until an instance answers. One that will not come back ends the run.
func (r *Rig) ready(in *instance) {
	if in.process == nil {
		return
	}
	if err := in.process.Ready(r.ctx); err != nil {
		r.cancel(err)
	}
}

func (r *Rig) anyInstance() *instance {
	return r.instances[int(r.turn.Add(1))%len(r.instances)]
}

// other is an instance that is not in, if there is one.
func (r *Rig) other(in *instance) *instance {
	return r.instances[(slices.Index(r.instances, in)+1)%len(r.instances)]
}

// output is what the app printed last.
func (r *Rig) output() string {
	for _, in := range r.instances {
		if in.process != nil && in.process.Output() != "" {
			return in.process.Output()
		}
	}
	return ""
}
