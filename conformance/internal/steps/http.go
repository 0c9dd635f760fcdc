package steps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tillproof/tillproof/conformance/internal/config"
)

const maxRedirects = 10

// The app is killed at any moment, so no connection is kept. No proxy is used either.
var transport = &http.Transport{DisableKeepAlives: true}

func request(ctx context.Context, step config.Step, sc Scope) (Value, error) {
	req, err := newRequest(ctx, step, sc)
	if err != nil {
		return Value{}, err
	}
	client := http.Client{Transport: transport, CheckRedirect: stayOnApp}
	if sc.Jar != nil {
		client.Jar = oneSite{sc.Jar}
	}
	resp, err := client.Do(req)
	if err != nil {
		return Value{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxOutput+1))
	value := Value{Status: resp.StatusCode, output: string(body)}
	line := resp.Request.Method + " " + resp.Request.URL.RequestURI()
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return value, fmt.Errorf("%s answered %s %s", line, resp.Status, excerpt(value.output))
	case err != nil:
		return value, fmt.Errorf("%s: %w", line, err)
	case resp.StatusCode >= http.StatusMultipleChoices:
		value.unreadable = fmt.Sprintf("a redirect to %q", resp.Header.Get("Location"))
	case len(body) > maxOutput:
		value.unreadable = "more than 4 MiB"
	}
	return value, nil
}

func newRequest(ctx context.Context, step config.Step, sc Scope) (*http.Request, error) {
	var body []byte
	header := http.Header{}
	switch {
	case step.JSON != nil:
		var err error
		body, err = json.Marshal(config.MapStrings(step.JSON, func(text string) any {
			if text == "${amount}" {
				return json.Number(sc.Vars["amount"])
			}
			return sc.expand(text)
		}))
		if err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	case step.Form != nil:
		form := url.Values{}
		for name, text := range step.Form {
			form.Set(name, sc.expand(text))
		}
		body = []byte(form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, text := range step.Headers {
		header.Set(name, sc.expand(text))
	}
	method, target, _ := strings.Cut(step.HTTP, " ")
	req, err := http.NewRequestWithContext(ctx, method, sc.Vars["app_url"]+expandTarget(target, sc), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header, req.Host = header, header.Get("Host")
	return req, nil
}

// unfitForURL matches what people type into a URL but a request line cannot carry.
var unfitForURL = regexp.MustCompile(`[^\w\-.~:/?#\[\]@!$&'()*+,;=%]`)

func expandTarget(target string, sc Scope) string {
	// This escaping holds in a path and in a query alike.
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	target = config.Expand(target, func(name string) string { return escape(sc.Vars[name]) })
	return unfitForURL.ReplaceAllStringFunc(target, escape)
}

// stayOnApp follows redirects on the app, which may call itself by another loopback name.
func stayOnApp(next *http.Request, via []*http.Request) error {
	app := via[0].URL
	sameHost := strings.EqualFold(next.URL.Hostname(), app.Hostname()) || isLocal(next.URL) && isLocal(app)
	if !sameHost || next.URL.Port() != app.Port() || next.URL.Scheme != app.Scheme {
		return http.ErrUseLastResponse
	}
	if len(via) > maxRedirects {
		return errors.New("the app redirects in a loop")
	}
	next.URL.Host = app.Host
	if auth, ok := via[0].Header["Authorization"]; ok {
		next.Header["Authorization"] = auth // the client drops it when the name changes
	}
	return nil
}

func isLocal(u *url.URL) bool {
	ip := net.ParseIP(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

// oneSite shows a jar all instances as the one HTTPS site that they are in production.
type oneSite struct{ jar http.CookieJar }

func site(u *url.URL) *url.URL { return &url.URL{Scheme: "https", Host: "app.test", Path: u.Path} }

func (s oneSite) Cookies(u *url.URL) []*http.Cookie { return s.jar.Cookies(site(u)) }

func (s oneSite) SetCookies(u *url.URL, cookies []*http.Cookie) {
	for _, cookie := range cookies {
		cookie.Domain = ""
	}
	s.jar.SetCookies(site(u), cookies)
}
