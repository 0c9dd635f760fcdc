package console

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/tillproof/tillproof/triage"
)

// notices say how an action went. Its redirect carries only a name and a number,
// so that a link cannot put words on the page.
var notices = map[string]string{
	"replay":     "queued again",
	"replay-all": "queued again",
	"resend":     "queued to be sent again",
	"dismiss":    "dismissed",
}

// act makes a change, and sends the browser to see its result.
func (c *console) act(w http.ResponseWriter, v *visit) (err error) {
	if !v.Writable {
		return refuse(http.StatusForbidden, "The console is read-only.")
	}
	v.Body = http.MaxBytesReader(w, v.Body, 64<<10)
	ctx, subject := v.Context(), triage.Subject{Kind: v.PostFormValue("kind"), Key: v.PostFormValue("key")}
	var n int
	var done bool
	switch v.Page {
	case "replay":
		n, err = c.desk.Replay(ctx, subject)
	case "replay-all":
		n, err = c.desk.ReplayAll(ctx)
	case "resend":
		done, err = c.desk.Resend(ctx, subject)
	case "dismiss":
		done, err = c.desk.Dismiss(ctx, subject)
	default:
		return refuse(http.StatusNotFound, "There is no such action.")
	}
	if err != nil {
		return err
	}
	if done {
		n = 1
	}
	c.cfg.Logger.InfoContext(ctx, "console: "+v.Page, "kind", subject.Kind, "key", subject.Key, "count", n)

	page, query := "queue", url.Values{"did": {v.Page}, "n": {strconv.Itoa(n)}}
	if id := v.PostFormValue("id"); id != "" {
		page = "why"
		query.Set("id", id)
	}
	// http.Redirect would resolve this against a path that may have lost its prefix.
	w.Header().Set("Location", page+"?"+query.Encode())
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
