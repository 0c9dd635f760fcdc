package config

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const minimal = `app:
  start: ./serve
  webhook: /hook
catalog:
  - {price: price_pack, amount: 1000}
actions:
  account: {sql: "insert into users values (${account})"}
`

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("tillproof.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("tillproof.yaml")
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func fullText(t testing.TB) string {
	text, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var anyDir = cmpopts.IgnoreFields(Config{}, "Dir")

func TestEveryKey(t *testing.T) {
	want := &Config{
		Path: "tillproof.yaml",
		App: App{
			Setup: "node migrate.js", Start: "node server.js", Webhook: "/stripe/webhook", Instances: 3, Recovery: 1500 * time.Millisecond,
			Env: map[string]string{"POSTGRES_URL": "${DATABASE_URL}", "WORKERS": "4", "SHOP": "Café"},
		},
		Database:       "postgres://postgres@127.0.0.1:5432/shop",
		DatabaseListen: "127.0.0.1:15432",
		Stripe: Stripe{
			APIVersion: "2025-03-31.basil", AlsoVersions: []string{"2024-12-18.acacia", "2024-06-20"},
			Events:  []string{"checkout.session.completed", "invoice.paid", "payout.paid"},
			Connect: true, Listen: "localhost:12111", SecretKey: "sk_test_mine", WebhookSecret: "whsec_mine",
		},
		Catalog: []Item{
			{Price: "price_pack", Name: "Petit", Amount: 1000, Credits: 500},
			{Price: "price_Pro", Name: "Crème", Amount: 2000, Interval: "month", Credits: 1000, Features: []string{"reports", "API"}},
		},
		Actions: Actions{
			Account: Steps{
				{SQL: "insert into users (id, customer)\nvalues (${account}, ${customer})\n"},
				{HTTP: "POST /login", Form: map[string]string{"email": "${email}"}},
			},
			Visitor:     Steps{{SQL: "insert into users (id) values (${account})"}},
			Checkout:    Steps{{HTTP: "POST /checkout", JSON: map[string]any{"user": "${account}", "plan": "${plan}", "seats": json.Number("1"), "trial": false}}},
			SuccessPage: Steps{{HTTP: "GET /success?session_id=${session}", Headers: map[string]string{"X-User": "${account}"}}},
			Spend:       Steps{{SQL: "update users set credits = credits - ${amount} where id = ${account}"}},
			Repair:      Steps{{Run: "node repair.js", Timeout: 5 * time.Minute}},
		},
		Observe: Observe{
			Credits:      Steps{{SQL: "select credits from users where id = ${account}"}},
			Entitlements: Steps{{HTTP: "GET /me/features"}},
			Access:       Steps{{Run: `./paid "$account"`}},
			PeriodEnd:    Steps{{SQL: "select paid_until from users where id = ${account}"}},
		},
		Remote:       []string{"POST /sink/receipt"},
		Policy:       Policy{Renewal: "add", PastDue: "keep", Refunds: "proportional", Disputes: "withdraw"},
		Skip:         map[string]string{"disputes": "settled by support"},
		KnownFailing: map[string]string{"refunds": "ticket 812"},
	}
	got := mustLoad(t, fullText(t))
	if diff := cmp.Diff(want, got, anyDir, cmpopts.IgnoreFields(Step{}, "Where")); diff != "" {
		t.Error(diff)
	}
	if where := got.Actions.Account[1].Where; where != "tillproof.yaml:27: actions.account[1]" {
		t.Errorf("Where = %q", where)
	}
}

func TestDefaults(t *testing.T) {
	c := mustLoad(t, minimal)
	if c.App.Instances != 2 || c.App.Recovery != 2*time.Second || c.Stripe.SecretKey != DefaultSecretKey ||
		c.Stripe.WebhookSecret != DefaultWebhookSecret || c.Stripe.Events != nil || c.Actions.Checkout != nil {
		t.Errorf("%+v", c)
	}
	t.Setenv("SHOP_DATABASE", "postgres://localhost/shop")
	c = mustLoad(t, strings.Replace(minimal, "start: ./serve", "url: http://localhost:3000/", 1)+"database: ${SHOP_DATABASE}\nstripe: {events: '*'}")
	if c.App.Instances != 1 || c.App.URL != "http://localhost:3000" || c.Database != "postgres://localhost/shop" || c.Stripe.Events != nil {
		t.Errorf("%+v", c)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := fullText(t)
	want := mustLoad(t, text)
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	for name, variant := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":              "\ufeff" + text,
		"UTF-16":           string(wide),
		"no final newline": strings.TrimSpace(text),
		"closing marker":   text + "---\n",
		"other case": strings.NewReplacer("app:", "App:", "webhook:", "WEBHOOK:", "sql:", "SQL:", "month", "Month", "POST ", "post ",
			"keep", "KEEP", "true", "Yes", "{refunds", "{Refunds", "1500ms", "1500 MS", "basil", "Basil", "invoice.paid", "Invoice.Paid").Replace(text),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustLoad(t, variant), anyDir); diff != "" {
				t.Error(diff)
			}
		})
	}
	t.Run("tabs", func(t *testing.T) {
		tabbed := regexp.MustCompile(`(?m)^  `).ReplaceAllString(minimal, "\t")
		if diff := cmp.Diff(mustLoad(t, minimal), mustLoad(t, tabbed), anyDir); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAnchorsAndShorthand(t *testing.T) {
	c := mustLoad(t, minimal+`  checkout: {http: "${app_url}/buy", json: '{"user": "${account}"}'}
x-login: &login {http: POST /login, headers: {A: b}}
observe:
  credits: [*login, {<<: *login, http: /credits}]
`)
	want := Steps{
		{HTTP: "POST /buy", JSON: map[string]any{"user": "${account}"}},
		{HTTP: "POST /login", Headers: map[string]string{"A": "b"}},
		{HTTP: "GET /credits", Headers: map[string]string{"A": "b"}},
	}
	if diff := cmp.Diff(want, append(c.Actions.Checkout, c.Observe.Credits...), cmpopts.IgnoreFields(Step{}, "Where")); diff != "" {
		t.Error(diff)
	}
}

func TestMistakes(t *testing.T) {
	// Each case replaces old with new in the minimal config or, with no old, appends new as line 8.
	for _, tc := range []struct{ old, new, want string }{
		{minimal, "# nothing", ":1: the file is empty"},
		{minimal, "- a", ":1: wanted keys with values"},
		{"webhook", "webhok", `:3: app.webhok: unknown key; did you mean "webhook"?`},
		{"webhook", "wébhook", `:3: app.wébhook: unknown key; did you mean "webhook"?`},
		{"  webhook", "webhook", ":3: webhook: unknown key; it belongs under app"},
		{"  webhook", "\u00a0\u00a0webhook", "no-break spaces"},
		{"  webhook", "\twebhook", "indent with spaces, not tabs"},
		{"/hook", "/caf\xe9 x", ":3: invalid trailing UTF-8 octet"},
		{"./serve", "node\u00a0serve.js", ":2: app.start: replace the no-break spaces"},
		{"start: ", "start:\u00a0", "replace the no-break spaces"},
		{"app:", "```yaml\napp:", ":1: not valid YAML: found character that cannot start any token; remove the ```"},
		{"/hook", "/hook\n  env: {DB: '${DATABSE_URL}'}", `:4: app.env.DB: DATABSE_URL is not set; did you mean "DATABASE_URL"?`},
		{"/hook", "hook", ":3: app.webhook: wanted a path that starts with /"},
		{"/hook", "/hook\n  recovery: 2", ":4: app.recovery: wanted a time above zero with its unit"},
		{"/hook", "/hook\n  instances: 0", ":4: app.instances: wanted a number from 1"},
		{"/hook", "/hook\n  Start: x", ":4: app.start: already set on line 2"},
		{"/hook", "/hook\n  url: http://localhost", ":4: app.url: give app.start or app.url"},
		{"  start: ./serve\n", "", ":1: app.start: missing"},
		{"./serve", "[node, x]", ":2: app.start: wanted one value, found a list"},
		{"1000", "10.00", ":5: catalog[0].amount: wanted a whole number"},
		{"1000", "1,000", ":5: catalog[0].000: unknown key"},
		{"amount: 1000", "amount:1000", "put a space after the colon"},
		{", amount: 1000", "", ":5: catalog[0].amount: wanted the price in cents"},
		{"1000", "1000, interval: monthly", `:5: catalog[0].interval: unknown value "monthly"; did you mean "month"?`},
		{"1000", "1000, features: [api]", "through subscriptions only"},
		{"1000}", "1000}\n  - {price: price_pack, amount: 1}", ":6: catalog[1].price: price_pack is already listed on line 5"},
		{"${account}", "${acount}", `:7: actions.account: unknown placeholder ${acount}; did you mean "account"?`},
		{"${account}", "${session}", ":7: actions.account: ${session} has no value here"},
		{"${account}", "$1", ":7: actions.account.sql: found \"$1)\"; write a placeholder as ${account}"},
		{"", "  visitor: {sql: select ${account}}", "needs quotes around it"},
		{"", "  visitor: {sql: select a, b from c}", "a value with a comma needs straight quotes"},
		{"", "  visitor: {sql: “select 1”}", ":8: actions.visitor: replace the curly quotes"},
		{"", "  visitor: select 1", `:8: actions.visitor: wanted keys with values, such as {sql:`},
		{"", "  visitor: {sql: select 1, run: x}", "exactly one of sql, http and run"},
		{"", "  visitor: {run: x, form: {a: b}}", "belong to an http step"},
		{"", `  visitor: {run: "add $acount"}`, `did you mean "account"?`},
		{"", `  visitor: {http: "GET /{{account}}"}`, "write the placeholder as ${account}"},
		{"", `  visitor: {http: "GET https://example.com/"}`, "wanted a method and a path on the app"},
		{"", `  checkout: {http: "/buy/${plan}"}`, ":5: catalog[0].name: missing, though an action uses ${plan}"},
		{"", "  remote: [/sink/a]", "it belongs at the top level"},
		{"", "remote: [POST /mail]", ":8: remote[0]: wanted a call such as"},
		{"", "policy: {refunds: partial}", "choose from proportional, full_only"},
		{"", "skip: {dispute: later}", `:8: skip.dispute: unknown check "dispute"; did you mean "disputes"?`},
		{"", "skip: [disputes]", "{refunds: the reason}, found a list"},
		{"", "stripe: {events: [invoice.payed]}", `did you mean "invoice.paid"?`},
		{"", "stripe: {events: [invoice.*]}", "wanted one whole event type"},
		{"", "stripe: {api_version: basil}", "wanted a Stripe API version"},
		{"", "stripe: {secret_key: sk_live_hush}", "a live key is never accepted"},
		{"", "stripe: {listen: here}", "wanted a port"},
		{"", "database: mysql://me:hush@localhost", "wanted a postgres:// URL"},
		{"", "database: ${TILLPROOF_UNSET}", "TILLPROOF_UNSET is not set"},
		{"", "app: {}", ":8: app: already set on line 1"},
		{"", "---\napp: {}", ":8: a second YAML document"},
		{"", "  visitor: {http: /, json: &a [*a]}", "the limit for a config"},
		{"", strings.Repeat("#", maxFileSize), "larger than 1 MiB"},
	} {
		text := minimal + tc.new
		if tc.old != "" {
			text = strings.Replace(minimal, tc.old, tc.new, 1)
		}
		_, err := load(t, text)
		if err == nil || !strings.HasPrefix(err.Error(), "tillproof.yaml:") || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.60q:\n got %v\nwant %s", tc.new, err, tc.want)
		}
	}
}

func TestAllMistakesAreToldInOrder(t *testing.T) {
	_, err := load(t, "polcy: {}\n"+minimal+"obsrve: {}")
	want := `tillproof.yaml:1: polcy: unknown key; did you mean "policy"?
tillproof.yaml:9: obsrve: unknown key; did you mean "observe"?`
	if err == nil || err.Error() != want {
		t.Error(err)
	}
}

func TestCommandsKeepTheirOwnVariables(t *testing.T) {
	c := mustLoad(t, minimal+`  visitor: {run: 'accounts=3; for plans in a; do echo $plans ${accounts} ${HOME:-/} $1 $email; done'}`)
	if !c.Actions.Visitor.Uses("email") || c.Actions.Visitor.Uses("account") {
		t.Error("the command uses $email and not $account")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(minimal)
	f.Add(fullText(f))
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := load(t, text); (c == nil) == (err == nil) || err != nil && !strings.HasPrefix(err.Error(), "tillproof.yaml:") {
			t.Errorf("Load = %v, %v", c, err)
		}
	})
}
