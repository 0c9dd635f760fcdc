package main

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/triagetest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

// TestOperator runs each script beside a shop of its own, which "shop" drives.
func TestOperator(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/operator",
		Setup: func(env *testscript.Env) error {
			t := env.T().(testing.TB)
			s := triagetest.New(t)
			env.Values["shop"] = s
			env.Setenv("DATABASE_URL", s.URL)
			env.Setenv("STRIPE_SECRET_KEY", s.Sim.APIKey())
			env.Setenv("STRIPE_API_BASE", s.API)
			env.Setenv("HANGS_UP", hangsUp(t))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"shop": driveShop},
	})
}

func driveShop(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value("shop").(*triagetest.Shop)
	switch args[0] {
	case "buy": // sets $account_cus, $account_cs and $account_ch
		p := s.Buy(args[1], "price_pack")
		ts.Setenv(args[1]+"_cus", p.Customer)
		ts.Setenv(args[1]+"_cs", p.Session)
		ts.Setenv(args[1]+"_ch", p.Charge)
		for _, e := range s.Sim.Events(p.Customer) {
			if e.Type == "checkout.session.completed" {
				ts.Setenv(args[1]+"_evt", e.ID)
			}
		}
	case "miss": // a purchase whose events never arrive
		id, err := s.Sim.NewSession(stripesim.SessionParams{Reference: args[1], Prices: []string{"price_pack"}})
		ts.Check(err)
		_, err = s.Sim.Pay(id, stripesim.PayOptions{})
		ts.Check(err)
		ts.Setenv(args[1]+"_cs", id)
	case "credits":
		if got := strconv.Itoa(s.Credits(args[1])); got != args[2] {
			ts.Fatalf("%s has %s credits, want %s", args[1], got, args[2])
		}
	case "refund":
		s.Refund(stripesim.Purchase{Charge: args[1]}, 250)
	case "break":
		s.Break(args[1], args[2])
	case "mend":
		s.Fail(args[1], nil)
	case "work":
		s.Work()
	case "sql":
		s.Exec(args[1])
	case "endpoint":
		e := s.Sim.NewEndpoint(stripesim.EndpointConfig{URL: s.API + "/hook"})
		e.SetEnabled(args[1] == "enabled")
		ts.Defer(e.Close)
	default:
		ts.Fatalf("the shop cannot %s", args[0])
	}
}

// hangsUp returns the address of a server that is down. A closed port would not
// do, since another test could be given it.
func hangsUp(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestPrintedMigrationsMakeTheSchema(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	sql, err := exec.Command("tillproof", "migrate", "--print").Output()
	if err != nil {
		t.Fatal(err)
	}
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if _, err := pool.Exec(t.Context(), string(sql)); err != nil {
		t.Fatal(err)
	}
	if err := postgres.New(pool).CheckSchema(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestConsoleCommand(t *testing.T) {
	t.Parallel()
	s := triagetest.New(t)
	for write, want := range map[string]string{"--write=false": "read-only", "--write": "Nothing changed"} {
		cmd := exec.CommandContext(t.Context(), "tillproof", "console", "--port", "0", "--json", write)
		cmd.Env = append(os.Environ(), "DATABASE_URL="+s.URL, "STRIPE_SECRET_KEY=")
		out, err := cmd.StdoutPipe()
		s.Must(err)
		s.Must(cmd.Start())
		var started struct{ URL string }
		s.Must(json.NewDecoder(out).Decode(&started))
		reply, err := http.PostForm(started.URL+"replay-all", nil)
		s.Must(err)
		page, err := io.ReadAll(reply.Body)
		s.Must(errors.Join(err, reply.Body.Close()))
		if !strings.HasPrefix(started.URL, "http://127.0.0.1:") || !strings.Contains(string(page), want) {
			t.Errorf("with %s, %s answered:\n%s", write, started.URL, page)
		}
		if cmd.Process.Signal(os.Interrupt) == nil { // Windows cannot send it.
			s.Must(cmd.Wait())
		}
	}
}
