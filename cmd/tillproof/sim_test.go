package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stripe/stripe-go/v85"
)

func TestSimForwardsWithoutAConfigUntilInterrupted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no signals")
	}
	type delivery struct {
		body      []byte
		signature string
	}
	delivered := make(chan delivery, 1)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delivered <- delivery{body, r.Header.Get("Stripe-Signature")}
	}))
	defer app.Close()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	sim := exec.CommandContext(t.Context(), "tillproof", "sim", "--port", "0", "--forward", app.URL)
	sim.Dir = t.TempDir()
	out, err := sim.StdoutPipe()
	check(err)
	check(sim.Start())
	env := map[string]string{}
	for lines := bufio.NewScanner(out); lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C"); {
		name, value, _ := strings.Cut(strings.TrimSpace(lines.Text()), "=")
		env[name] = value
	}
	base := env["STRIPE_API_BASE"]
	if !strings.HasPrefix(base, "http://127.0.0.1:") {
		t.Fatalf("it printed %v", env)
	}

	client := stripe.NewClient(env["STRIPE_SECRET_KEY"], stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{URL: &base})))
	customer, err := client.V1Customers.Create(t.Context(), nil)
	check(err)
	got := <-delivered
	check(stripe.ValidatePayload(got.body, got.signature, env["STRIPE_WEBHOOK_SECRET"]))
	if !strings.Contains(string(got.body), customer.ID) {
		t.Errorf("the event is not about %s: %s", customer.ID, got.body)
	}
	check(sim.Process.Signal(os.Interrupt))
	check(sim.Wait())
}
