package console_test

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tillproof/tillproof/console"
	"github.com/tillproof/tillproof/internal/browsertest"
	"github.com/tillproof/tillproof/internal/triagetest"
	"github.com/tillproof/tillproof/postgres"
	"github.com/tillproof/tillproof/stripesim"
)

type browser struct {
	*testing.T
	ctx context.Context
}

// load takes steps that end in a new page, and returns its text.
func (b browser) load(steps ...chromedp.Action[chromedp.Void]) string {
	b.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
	return b.eval(`document.body.innerText`)
}

func (b browser) eval(script string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`String(`+script+`)`))
	if err != nil {
		b.Fatal(err)
	}
	return text
}

func (b browser) shows(text string, wants ...string) {
	b.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			b.Fatalf("no %q in:\n%s", want, text)
		}
	}
}

func (b browser) emulate(width int64, scheme string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	if err = errors.Join(err, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 700))); err != nil {
		b.Fatal(err)
	}
}

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

// An outage of two hours, a backlog that drained, and what it left behind.
const incident = `
	insert into tillproof.samples
	select date_trunc('minute', now()) - i * interval '1m',
		case when i between 420 and 540 then (i - 420) * 7 else (i * 37 % 101) * (2 + sin(i / 150.0)) / 8 end,
		case when i between 420 and 540 then (i - 420) * interval '1m' else interval '2s' end
	from generate_series(1, 1440) i where i not between 541 and 660 on conflict do nothing;
	update tillproof.work set since = since - interval '11m'`

func TestAnOperatorInChromium(t *testing.T) {
	s := triagetest.New(t)
	s.Break("user_17", `no plan for the price "price_pro"`)
	broken := s.Buy("user_17", "price_pro")
	s.Fail("user_52", errors.New("timeout: the row of user_52 is locked"))
	s.Buy("user_52", "price_pack")
	s.Break("receipt", "POST to mail.example: status 422")
	refunded := s.Buy("user_88", "price_pack")
	s.Refund(refunded, 250)
	s.Fail("receipt", nil)
	s.Exec(incident)
	s.Must(postgres.New(s.Pool).Heartbeat(t.Context(), "worker", time.Hour))
	site := serve(t, s.Desk, console.Config{Authorize: allow(console.Write)})
	b := browser{t, browsertest.New(t)}
	event := s.Sim.Events(refunded.Customer)

	for _, look := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{"light", "light", "rgb(246, 247, 249)", 1200},
		{"dark", "dark", "rgb(15, 18, 23)", 1200},
		{"phone", "light", "rgb(246, 247, 249)", 390},
	} {
		b.emulate(look.width, look.scheme)
		for name, page := range map[string]string{
			"overview": "", "queue": "queue", "events": "events", "doctor": "doctor",
			"why": "why?id=" + refunded.Customer, "event": "event?id=" + eventOfType(event, "charge.refunded"),
		} {
			b.load(chromedp.Navigate(site + page))
			got := b.eval(`[getComputedStyle(document.body).backgroundColor, document.documentElement.scrollWidth <= innerWidth,
				performance.getEntriesByType("resource").map(r => r.name), document.querySelectorAll("[role=alert]").length]`)
			if want := look.background + ",true," + site + "console.css,0"; got != want {
				t.Errorf("%s, %s: background, fit, resources and errors are %s, want %s", name, look.name, got, want)
			}
			browsertest.Screenshot(b.ctx, t, name+"-"+look.name)
		}
	}

	b.emulate(1200, "light")
	b.shows(b.load(chromedp.Navigate(site)), "Parked\n2", "no plan for the price", "peak 840", "peak 2 h")
	b.shows(b.load(chromedp.SendKeys(chromedp.CSS("[type=search]"), broken.Customer+"\r")), broken.Customer+" parked", "invoice.paid")
	s.Fail("user_17", nil)
	b.shows(b.load(click(".actions > button")), "1 item queued again.", broken.Customer+" pending")
	s.Work()
	b.shows(b.load(chromedp.Reload()), broken.Customer+" settled", "100 credits to account user_17")

	b.load(click(`header a[href=queue]`))
	b.shows(b.load(click(".actions summary"), click("[formaction=resend]")), "1 item queued to be sent again.", "Parked (0)")
	s.Break("receipt", "no such mailbox")
	s.Work()
	b.load(chromedp.Reload())
	b.shows(b.load(click("[action=replay-all] button")), "1 item queued again.")
	s.Work()
	b.load(chromedp.Reload())
	b.shows(b.load(click(".actions summary"), click("[formaction=dismiss]")), "1 item dismissed.", "Parked (0)")

	b.load(click(`header a[href=events]`))
	b.load(chromedp.SendKeys(chromedp.CSS("[name=for]"), refunded.Charge), click(".filters button"))
	b.shows(b.load(click("tbody a")), "charge.refunded settled", `"amount_refunded": 250`)

	t.Run("markup stays text", func(t *testing.T) {
		const markup = `"'></pre></title><img src=x onerror=alert(1)><script>alert(1)</script>`
		b := browser{t, b.ctx}
		s.Break(markup, markup)
		p := s.Checkout(stripesim.SessionParams{Guest: true, Reference: markup, Prices: []string{"price_pack"}})
		s.Exec(`insert into tillproof.work (kind, key, parked) values ($1, $1, true)`, markup)
		s.Exec(`insert into tillproof.events values ('evt_markup', $1, $1, $1, now(), now(), true, convert_to(json_build_object('name', $1::text)::text, 'utf8'))`, markup)
		for _, page := range []string{"", "queue", "events", "event?id=evt_markup", "why?id=" + p.Session, "why?id=" + url.QueryEscape(markup), "event?id=" + url.QueryEscape(markup)} {
			b.shows(b.load(chromedp.Navigate(site+page)), "<script>alert(1)</script>")
			if n := b.eval(`document.querySelectorAll("img, script").length`); n != "0" {
				t.Errorf("%q has %s elements made of users' text", page, n)
			}
		}
	})
}

func eventOfType(events []*stripesim.Event, eventType string) string {
	return events[slices.IndexFunc(events, func(e *stripesim.Event) bool { return e.Type == eventType })].ID
}
