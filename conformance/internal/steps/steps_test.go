package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/conformance/internal/config"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const where = "tillproof.yaml:9: observe.credits"

func newRunner(t testing.TB) *Runner {
	pool, err := pgxpool.New(context.Background(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return &Runner{DB: pool, Dir: t.TempDir()}
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func scope(pairs ...string) Scope {
	sc := Scope{Vars: map[string]string{}, Env: os.Environ()}
	for pair := range slices.Chunk(pairs, 2) {
		sc.Vars[pair[0]] = pair[1]
	}
	return sc
}

func must(t *testing.T, r *Runner, sc Scope, steps ...config.Step) Value {
	t.Helper()
	for i := range steps {
		steps[i].Where = where
	}
	value, err := r.Run(t.Context(), steps, sc)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestPlaceholdersTakeTheColumnsType(t *testing.T) {
	const id = "7d444840-9dc0-11d1-b245-5ffdce74fad2"
	r, sc := newRunner(t), scope("account", id, "amount", "3")
	value := must(t, r, sc, config.Step{SQL: `
		create table users (name text, id uuid, credits int, extra jsonb);
		insert into users values (${account}, ${account}, 10, '{"user": "${account}"}') returning *;
		update users set credits = credits - ${amount} where id = '${account}' and id = ${account}::uuid`})
	if !value.FromSQL || value.Text() != id {
		t.Errorf("value = %+v, want the returned id", value)
	}
	if got := must(t, r, sc, config.Step{SQL: "select credits from users where extra->>'user' = name"}).Text(); got != "7" {
		t.Errorf("credits = %q", got)
	}
}

func TestFailuresNameTheirStep(t *testing.T) {
	r := newRunner(t)
	sc := scope("app_url", serve(t, func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/hang":
			<-req.Context().Done()
		case "/loop":
			http.Redirect(w, req, "/loop", http.StatusFound)
		default:
			http.Error(w, "log in\nfirst", http.StatusUnauthorized)
		}
	}))
	const brief = 50 * time.Millisecond
	for _, tc := range []struct {
		step   config.Step
		want   string
		status int
	}{
		{config.Step{SQL: "select credits from nobody"}, `relation "nobody" does not exist`, 0},
		{config.Step{SQL: "select jsonb_build_object('a', ${account})"}, "${account}::text", 0},
		{config.Step{SQL: "begin; select 1"}, "never commits", 0},
		{config.Step{HTTP: "GET /me"}, "GET /me answered 401 Unauthorized `log in first`", 401},
		{config.Step{HTTP: "GET /loop"}, "in a loop", 0},
		{config.Step{Run: "echo 0; echo broken >&2; exit 4"}, `exit status 4: "0\n\nbroken"`, 0},
		{config.Step{SQL: "select pg_sleep(600)", Timeout: brief}, "not finished after 50ms", 0},
		{config.Step{HTTP: "GET /hang", Timeout: brief}, "not finished after 50ms", 0},
		{config.Step{Run: "sleep 600 & sleep 600", Timeout: brief}, "not finished after 50ms", 0},
	} {
		tc.step.Where = where
		value, err := r.Run(t.Context(), config.Steps{tc.step, {Run: "echo 1"}}, sc)
		if err == nil || !strings.HasPrefix(err.Error(), where+": ") || !strings.Contains(err.Error(), tc.want) || value.Status != tc.status {
			t.Errorf("got status %d, %v; want %d, %s", value.Status, err, tc.status, tc.want)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Run(ctx, config.Steps{{SQL: "select 1"}}, sc); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestCookiesFollowTheAccountAcrossInstances(t *testing.T) {
	handler := func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "user", Value: "7", Secure: true, Domain: "shop.example"})
			http.Redirect(w, req, "http://"+strings.Replace(req.Host, "127.0.0.1", "localhost", 1)+"/me", http.StatusSeeOther)
		}
		fmt.Fprint(w, req.Header.Get("Cookie"), req.Header.Get("Authorization"))
	}
	sc := scope("app_url", serve(t, handler))
	sc.Jar, _ = cookiejar.New(nil)
	login := config.Step{HTTP: "POST /login", Headers: map[string]string{"Authorization": "+token"}}
	if got := must(t, &Runner{}, sc, login).Text(); got != "user=7+token" {
		t.Errorf("after the redirect: %q", got)
	}
	sc.Vars["app_url"] = serve(t, handler)
	if got := must(t, &Runner{}, sc, config.Step{HTTP: "GET /me"}).Text(); got != "user=7" {
		t.Errorf("on the other instance: %q", got)
	}
}

func TestRedirectsOffTheAppAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	app := serve(t, http.RedirectHandler(elsewhere, http.StatusSeeOther).ServeHTTP)
	value := must(t, &Runner{}, scope("app_url", app), config.Step{HTTP: "POST /checkout"})
	if _, err := value.Int(); value.Status != http.StatusSeeOther || err == nil || !strings.Contains(err.Error(), "a redirect") {
		t.Errorf("status %d, read as a number: %v", value.Status, err)
	}
}

func TestAmountIsANumberInJSON(t *testing.T) {
	app := serve(t, func(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) })
	step := config.Step{HTTP: "POST /", JSON: []any{"${amount}", "${amount} credits", "${account}"}}
	if got := must(t, &Runner{}, scope("app_url", app, "amount", "5", "account", "7"), step).Text(); got != `[5,"5 credits","7"]` {
		t.Error(got)
	}
}

// FuzzPlaceholders holds that a value arrives as it is, by every route, whatever it contains.
func FuzzPlaceholders(f *testing.F) {
	for _, seed := range []string{"", "a+b@example.com", "'); drop table users; --", `"\`, "$(exit 1) `x` ${email} $1", "../a b?c=d&e#f%20", "Crème\n𝄞"} {
		f.Add(seed)
	}
	r := newRunner(f)
	app := serve(f, func(w http.ResponseWriter, req *http.Request) {
		var body struct{ Nested []string }
		_ = json.NewDecoder(req.Body).Decode(&body) // only one of the steps sends JSON
		fmt.Fprint(w, "[", strings.Join(body.Nested, ""), req.URL.Path[1:], req.URL.Query().Get("q é"), "]")
	})
	formApp := serve(f, func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, "[", req.PostFormValue("a"), "]") })
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") || len(text) > 10_000 {
			t.Skip("no id, address or name is like that")
		}
		for _, step := range []config.Step{
			{SQL: "select '[' || ${plan} || ']'"},
			{SQL: "select '[${plan}]' -- ${plan}"},
			{HTTP: "GET /${plan}"},
			{HTTP: "GET /?q é=${plan}"},
			{HTTP: "POST /", JSON: map[string]any{"nested": []any{"${plan}"}}},
			{HTTP: "POST /", Form: map[string]string{"a": "${plan}"}},
			{Run: `printf '[%s]' "${plan}"`},
		} {
			sc := scope("plan", text, "email", "not this", "app_url", app)
			if step.Form != nil {
				sc.Vars["app_url"] = formApp
			}
			if got := must(t, r, sc, step).Text(); got != "["+text+"]" {
				t.Errorf("%+v: got %q", step, got)
			}
		}
	})
}
