package browsertest_test

import (
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tillproof/tillproof/internal/browsertest"
)

func TestScreenshotOfALocalPage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<title>Shop</title><h1>Hello</h1>")
	}))
	t.Cleanup(site.Close)
	dir := t.TempDir()
	t.Setenv("TILLPROOF_SCREENSHOTS", dir)

	ctx := browsertest.New(t)
	if err := chromedp.Do(ctx, chromedp.Navigate(site.URL)); err != nil {
		t.Fatal(err)
	}
	if title, err := chromedp.Run(ctx, chromedp.Title()); title != "Shop" {
		t.Errorf("title = %q, %v", title, err)
	}
	browsertest.Screenshot(ctx, t, "shop")
	file, err := os.Open(filepath.Join(dir, "shop.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := png.Decode(file); err != nil {
		t.Error(err)
	}
}
