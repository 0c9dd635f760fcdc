package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/conformance/internal/rig"
	"github.com/tillproof/tillproof/internal/shell"
	"github.com/tillproof/tillproof/stripesim"
)

// ServeOptions adjusts [Serve].
type ServeOptions struct {
	// Listen is the simulator's loopback address. The default is stripe.listen, else 127.0.0.1:12111.
	Listen string
	// Forward is the webhook URL of an app that is already running. It replaces the config's app.
	Forward string
	// Ready, if set, is called once everything answers.
	Ready func(Served)
	// Log, if set, gets progress, a line for each delivery and refused call, and what the app prints.
	Log io.Writer
}

// Served says where things are. App and Database are empty unless Serve started the app.
type Served struct {
	Simulator, SecretKey, WebhookSecret string
	Webhook, App, Database              string
}

// Serve runs the simulator for a person to work with, and forwards its webhooks to an app. If the
// config has app.start, it runs that app on a throwaway database. cfg may be nil with Forward.
// It returns nil once ctx has ended and all that it started has stopped.
func Serve(ctx context.Context, cfg *Config, opts ServeOptions) error {
	if cfg == nil {
		if opts.Forward == "" {
			return errors.New("there is neither a config nor a URL to forward to")
		}
		cfg = &Config{Stripe: config.Stripe{SecretKey: config.DefaultSecretKey, WebhookSecret: config.DefaultWebhookSecret}}
	}
	if opts.Forward == "" && cfg.App.URL != "" {
		opts.Forward = cfg.App.URL + cfg.App.Webhook
	}
	if err := serve(ctx, cfg, opts); ctx.Err() == nil {
		return err
	}
	return nil
}

func serve(ctx context.Context, cfg *Config, opts ServeOptions) error {
	if err := checkForward(opts.Forward); err != nil {
		return err
	}
	listener, err := listenLocally(cmp.Or(opts.Listen, cfg.Stripe.Listen, "127.0.0.1:12111"))
	if err != nil {
		return err
	}
	defer listener.Close()
	account := rig.SimConfig(cfg, 0)
	account.PagesURL = "http://" + listener.Addr().String()
	sim, err := stripesim.New(account)
	if err != nil {
		return err
	}
	journal := journal{log.New(cmp.Or(opts.Log, io.Discard), "", log.Ltime)}
	hooks := stripesim.Hooks{After: journal.call}

	// The app may call Stripe as it starts, but the pages have to wait for its address.
	var site atomic.Pointer[http.Handler]
	site.Store(new(sim.Handler(hooks)))
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*site.Load()).ServeHTTP(w, r) }),
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer server.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() { fail(server.Serve(listener)) }()

	at := Served{Simulator: account.PagesURL, SecretKey: sim.APIKey(), WebhookSecret: sim.WebhookSecret(), Webhook: opts.Forward}
	if opts.Forward == "" {
		local, err := startLocalApp(ctx, cfg, at, journal)
		if err != nil {
			return err
		}
		defer local.close()
		go func() { fail(local.watch(ctx)) }()
		at.App, at.Database = local.process.URL(), local.database.URL()
		at.Webhook = at.App + cfg.App.Webhook
	}
	// One worker keeps the log in order. A minute for an hour leaves time to mend the app between retries.
	endpoint := sim.NewEndpoint(stripesim.EndpointConfig{URL: at.Webhook, Workers: 1, Hour: time.Minute, After: journal.delivery})
	defer endpoint.Close()
	site.Store(new(endpoint.Pages(hooks)))
	if opts.Ready != nil {
		opts.Ready(at)
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func isLocal(host string) bool {
	return net.ParseIP(host).IsLoopback() || strings.ToLower(host) == "localhost"
}

func checkForward(target string) error {
	u, err := url.Parse(target)
	switch {
	case target == "":
	case err != nil || u.Scheme != "http" && u.Scheme != "https":
		return fmt.Errorf("cannot forward to %q: wanted a URL such as http://localhost:3000/stripe/webhook", target)
	case !isLocal(u.Hostname()):
		return fmt.Errorf("cannot forward to %q: made-up payments go only to this machine's loopback", u.Hostname())
	}
	return nil
}

func listenLocally(address string) (net.Listener, error) {
	if host, _, _ := net.SplitHostPort(address); !isLocal(host) {
		return nil, fmt.Errorf("cannot listen on %q: the simulator's pages have no login, so it listens only on loopback", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port", err)
	}
	return listener, nil
}

// A journal tells the person what passes between the app and the simulator.
type journal struct{ out *log.Logger }

func (j journal) say(format string, args ...any) {
	j.out.Print(shell.Harmless(fmt.Sprintf(format, args...)))
}

// Write takes what the app prints.
func (j journal) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		j.say("app      %s", bytes.TrimRight(line, "\r\n"))
	}
	return len(p), nil
}

func (j journal) call(c *stripesim.Call) stripesim.Fault {
	var reply struct{ Error struct{ Message string } }
	if c.Status != http.StatusOK && json.Unmarshal(c.Reply, &reply) == nil {
		j.say("api      %d %s %s: %s", c.Status, c.Method, c.Path, reply.Error.Message)
	} else if !strings.HasPrefix(c.Path, "/v1/") {
		j.say("sink     %d %s %s %.200s", c.Status, c.Method, c.Path, bytes.TrimSpace(c.Body))
	}
	return stripesim.NoFault
}

func (j journal) delivery(d *stripesim.Delivery) stripesim.Fault {
	switch {
	case errors.Is(d.Err, context.Canceled):
	case d.Err != nil:
		j.say("webhook  --- %s: %v", d.Event.Type, d.Err)
	default:
		j.say("webhook  %d %s", d.Status, d.Event.Type)
	}
	return stripesim.NoFault
}
