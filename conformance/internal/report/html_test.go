package report

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/tillproof/tillproof/internal/browsertest"
)

func show(ctx context.Context, t *testing.T, r *Report, width int64, scheme string) {
	t.Helper()
	page := written(t, r.WriteHTML)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(page)) }))
	defer site.Close()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, 600), chromedp.Navigate(site.URL)); err != nil {
		t.Fatal(err)
	}
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, media); err != nil {
		t.Fatal(err)
	}
}

func eval[T any](ctx context.Context, t *testing.T, script string) T {
	t.Helper()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// drawnSteps reads the diagram as a person would: by which actors each visible arrow touches.
const drawnSteps = `[...document.querySelectorAll(".row")].filter(row => row.checkVisibility()).map(row => {
	const actorAt = x => [...document.querySelectorAll(".lanes span")].find(lane => {
		const box = lane.getBoundingClientRect()
		return Math.abs(box.left + box.width / 2 - x) < 2
	})?.textContent
	const message = row.querySelector(".message"), {left, right} = message.getBoundingClientRect()
	const ends = {note: [(left + right) / 2], right: [left, right], left: [right, left]}[message.classList[1]]
	return (row.querySelector(".number")?.textContent ?? "-") + " " + ends.map(actorAt).join(">") + (row.querySelector(".fault") ? " fault" : "")
})`

func TestHTMLInABrowser(t *testing.T) {
	ctx := browsertest.New(t)
	steps := []string{"1 buyer>Stripe", "2 Stripe>app 1", "3 app 1>database fault", "4 Stripe>app 2", "- app 2>Stripe", "5 app 2>database", "6 app 1"}
	backgrounds := map[string]bool{}
	for scheme, width := range map[string]int64{"light": 1100, "dark": 380} {
		show(ctx, t, sample(), width, scheme)
		browsertest.Screenshot(ctx, t, "report-"+scheme)
		if diff := cmp.Diff(steps, eval[[]string](ctx, t, drawnSteps)); diff != "" {
			t.Errorf("%dpx: %s", width, diff)
		}
		if eval[bool](ctx, t, `document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("%dpx: the page scrolls sideways", width)
		}
		backgrounds[eval[string](ctx, t, `getComputedStyle(document.body).backgroundColor`)] = true
	}
	if len(backgrounds) != 2 {
		t.Error("light and dark look the same")
	}

	if err := chromedp.Do(ctx, chromedp.Click(chromedp.CSS("label"))); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(append(steps[:4], steps[5:]...), eval[[]string](ctx, t, drawnSteps)); diff != "" {
		t.Errorf("without routine steps: %s", diff)
	}

	show(ctx, t, awkwardSample(), 1100, "light")
	if n := eval[int](ctx, t, `document.querySelectorAll("[src], link, script").length`); n != 0 {
		t.Errorf("%d elements load or run something", n)
	}
	if got := eval[string](ctx, t, `document.querySelector(".message span").textContent`); !strings.HasPrefix(got, "</td><img src=x>") {
		t.Errorf("the step reads %q", got)
	}
}
