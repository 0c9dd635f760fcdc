package conformance_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/internal/browsertest"
)

// serve runs Serve until stop is called or the test ends.
func serve(t *testing.T, cfg *conformance.Config, log io.Writer) (at conformance.Served, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(chan conformance.Served), make(chan error, 1)
	go func() {
		ended <- conformance.Serve(ctx, cfg, conformance.ServeOptions{Listen: "127.0.0.1:0", Log: log, Ready: func(at conformance.Served) { ready <- at }})
	}()
	select {
	case at = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return at, stop
}

func TestServeSellsAPackInChromium(t *testing.T) {
	cfg, err := conformance.Load("../examples/saas/tillproof.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// The example's own test builds into its folder, perhaps at this moment.
	t.Setenv("SAAS", t.TempDir()+"/saas")
	built := strings.NewReplacer(".bin/saas", `"$SAAS"`)
	cfg.App.Setup, cfg.App.Start = built.Replace(cfg.App.Setup), built.Replace(cfg.App.Start)
	at, stop := serve(t, cfg, t.Output())

	browser := browsertest.New(t)
	load := func(step chromedp.Action[chromedp.Void]) {
		t.Helper()
		if _, err := chromedp.RunResponse(browser, step); err != nil {
			t.Fatal(err)
		}
	}
	press := func(selector string) { t.Helper(); load(chromedp.Click(chromedp.CSS(selector))) }
	expect := func(script, want string) {
		t.Helper()
		if got, err := chromedp.Run(browser, chromedp.Evaluate[string]("String("+script+")")); got != want {
			t.Errorf("%s = %q, %v; want %q", script, got, err, want)
		}
	}
	look := func(name string) {
		t.Helper()
		for _, screen := range []struct {
			name, scheme, ground string
			width                int64
		}{{"phone", "light", "rgb(245, 246, 248)", 390}, {"dark", "dark", "rgb(16, 19, 24)", 1200}, {"light", "light", "rgb(245, 246, 248)", 1200}} {
			_, err := chromedp.Call(browser, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
			})
			if err = errors.Join(err, chromedp.Do(browser, chromedp.EmulateViewport(screen.width, 640))); err != nil {
				t.Fatal(err)
			}
			expect(`[getComputedStyle(document.documentElement).backgroundColor, document.documentElement.scrollWidth <= innerWidth]`, screen.ground+",true")
			browsertest.Screenshot(browser, t, "sim-"+name+"-"+screen.name)
		}
	}
	// The app may apply an event after its 2xx.
	hasCredits := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); ; {
			load(chromedp.Navigate(at.App + "/account"))
			got, _ := chromedp.Run(browser, chromedp.Evaluate[string](`document.getElementById("credits").textContent`))
			if got == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("credits = %q, want %s", got, want)
			}
		}
	}

	load(chromedp.Navigate(at.App))
	press("[value=price_pack]")
	expect("location.origin", at.Simulator)
	look("checkout")
	press("[value=card]")
	expect(`document.querySelector("h1").textContent`, "Thank you")
	hasCredits("500")

	load(chromedp.Navigate(at.Simulator))
	press("[value=refund_half]")
	hasCredits("250")

	load(chromedp.Navigate(at.App))
	press("[value=price_pro]")
	press("[value=card]")
	load(chromedp.Navigate(at.Simulator))
	press("[value=renew]")
	press("[value=resend]")
	look("dashboard")
	hasCredits("2250")

	stop()
	for _, address := range []string{at.Simulator, at.App, at.Database} {
		u, _ := url.Parse(address)
		if conn, err := net.Dial("tcp", u.Host); err == nil {
			conn.Close()
			t.Errorf("%s still answers", address)
		}
	}
}

func TestServeSaysWhyItCannotRun(t *testing.T) {
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	fails := func(want string, cfg *conformance.Config, opts conformance.ServeOptions) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		opts.Listen, opts.Ready = cmp.Or(opts.Listen, "127.0.0.1:0"), func(conformance.Served) { cancel() }
		if err := conformance.Serve(ctx, cfg, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
	fails("neither a config nor a URL", nil, conformance.ServeOptions{})
	fails("wanted a URL such as", nil, conformance.ServeOptions{Forward: "localhost:3000/hook"})
	fails("only to this machine's loopback", nil, conformance.ServeOptions{Forward: "https://shop.invalid/hook"})
	fails("listens only on loopback", nil, conformance.ServeOptions{Forward: taken.URL, Listen: ":0"})
	fails("choose another --port", nil, conformance.ServeOptions{Forward: taken.URL, Listen: taken.Listener.Addr().String()})

	cfg := &conformance.Config{Dir: t.TempDir()}
	cfg.App.Setup, cfg.App.Start = "true", "echo no module named shop; exit 1"
	var log strings.Builder
	if fails("no module named shop", cfg, conformance.ServeOptions{Log: &log}); !strings.Contains(log.String(), "app      no module named shop\n") {
		t.Errorf("the log lacks the app's output:\n%s", &log)
	}
	t.Setenv("SHOP_KEY", "sk_live_made_up")
	fails("SHOP_KEY holds a live Stripe key", cfg, conformance.ServeOptions{})
}
