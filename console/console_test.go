package console_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tillproof/tillproof/console"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/triagetest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/triage"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func allow(access console.Access) func(*http.Request) console.Access {
	return func(*http.Request) console.Access { return access }
}

// serve mounts a console under a prefix, and returns its address.
func serve(t *testing.T, desk *triage.Desk, cfg console.Config) string {
	cfg.Logger = slog.New(slog.DiscardHandler)
	mux := http.NewServeMux()
	mux.Handle("/admin/billing/", http.StripPrefix("/admin/billing", console.New(desk, cfg)))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/admin/billing/"
}

// call makes a request with a form and pairs of headers.
func call(t *testing.T, method, address string, form url.Values, headers ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequest(method, address, strings.NewReader(form.Encode()))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply.StatusCode, string(body)
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	s := triagetest.New(t)
	write := console.Config{Authorize: allow(console.Write)}
	for name, c := range map[string]struct {
		cfg       console.Config
		headers   []string
		get, post bool
	}{
		"by default":             {get: true},
		"by default, as a name":  {headers: []string{"Host", "LocalHost:8080"}, get: true},
		"by default, by a proxy": {headers: []string{"X-Forwarded-For", "203.0.113.9"}},
		"denied":                 {cfg: console.Config{Authorize: allow(console.Denied)}},
		"a reader":               {cfg: console.Config{Authorize: allow(console.Read)}, get: true},
		"a writer":               {cfg: write, headers: []string{"Sec-Fetch-Site", "same-origin"}, get: true, post: true},
		"another site":           {cfg: write, headers: []string{"Sec-Fetch-Site", "cross-site"}, get: true},
		"another port":           {cfg: write, headers: []string{"Sec-Fetch-Site", "same-site"}, get: true},
		"another origin":         {cfg: write, headers: []string{"Origin", "https://other.example"}, get: true},
		"a foreign host":         {cfg: write, headers: []string{"Host", "localhost.other.example"}},
		"a listed host": {
			cfg:     console.Config{Authorize: write.Authorize, Hosts: []string{"shop.example"}},
			headers: []string{"Host", "shop.example:443"}, get: true, post: true,
		},
	} {
		s.Exec(`delete from tillproof.work; insert into tillproof.work (kind, key, parked) values ('payment', 'cs_parked', true)`)
		site := serve(t, s.Desk, c.cfg)
		status, body := call(t, http.MethodGet, site+"queue", nil, c.headers...)
		if (status == http.StatusOK) != c.get || strings.Contains(body, "cs_parked") != c.get {
			t.Errorf("%s: GET answered %d: %s", name, status, body)
		}
		if c.cfg.Authorize == nil && strings.Contains(body, `method="post"`) {
			t.Errorf("%s: a read-only page has buttons", name)
		}
		call(t, http.MethodGet, site+"replay-all", nil, c.headers...)
		status, _ = call(t, http.MethodPost, site+"replay", url.Values{"kind": {"payment"}, "key": {"cs_parked"}}, c.headers...)
		left, err := s.Desk.Status(t.Context())
		s.Must(err)
		if (status != http.StatusForbidden) != c.post || (left.Parked == 0) != c.post {
			t.Errorf("%s: POST answered %d, and %d is parked", name, status, left.Parked)
		}
	}

	reply := httptest.NewRecorder() // Its request does not come over loopback.
	console.New(s.Desk, console.Config{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://localhost/", nil))
	if reply.Code != http.StatusForbidden {
		t.Errorf("with no Authorize, another machine got %d", reply.Code)
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	t.Parallel()
	site := serve(t, triagetest.New(t).Desk, console.Config{})
	unmigrated, err := pgxpool.New(t.Context(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer unmigrated.Close()
	for _, c := range []struct {
		address string
		status  int
		text    string
	}{
		{site, 200, "Nothing is waiting for a person"},
		{site + "?span=century&did=%3Cb%3E", 200, "Overview"},
		{site + "queue?offset=-1", 200, "Parked (0)"},
		{site + "events?for=%00&type=%ff&after=nothing", 200, "No stored event matches"},
		{site + "why?id=cus_nobody", 404, "nothing is stored about &#34;cus_nobody&#34;"},
		{site + "event", 404, "nothing is stored about an event"},
		{site + "events?since=soon", 400, "since: want a date"},
		{site + "events?state=lost", 400, "settled, pending or parked"},
		{site + "layout.html", 404, "no such page"},
		{serve(t, postgres.New(unmigrated).Triage(), console.Config{}), 500, "tillproof migrate"},
	} {
		if status, body := call(t, http.MethodGet, c.address, nil); status != c.status || !strings.Contains(body, c.text) {
			t.Errorf("%s answered %d, want %d with %q:\n%s", c.address, status, c.status, c.text, body)
		}
	}
}

func TestListsArePaged(t *testing.T) {
	t.Parallel()
	s := triagetest.New(t)
	s.Exec(`insert into tillproof.events select 'evt_' || i, 'invoice.paid', null, null, now(), now(), true from generate_series(1, 120) i;
		insert into tillproof.work (kind, key, parked) select 'event', id, true from tillproof.events`)
	site := serve(t, s.Desk, console.Config{})
	link, next := regexp.MustCompile(`\?id=(evt_\d+)`), regexp.MustCompile(`rel="next" href="(.*?)"`)
	for _, first := range []string{"events?type=invoice.*", "queue"} {
		seen, rows := map[string]bool{}, 0
		for page := []string{"", first}; page != nil; {
			_, body := call(t, http.MethodGet, site+strings.ReplaceAll(page[1], "&amp;", "&"), nil)
			for _, id := range link.FindAllStringSubmatch(body, -1) {
				seen[id[1]] = true
				rows++
			}
			page = next.FindStringSubmatch(body)
		}
		if len(seen) != 120 || rows != 120 {
			t.Errorf("%s showed %d items in %d rows, want 120", first, len(seen), rows)
		}
	}
}
