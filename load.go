package tillproof

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync/atomic"
)

const maxBody = 4 << 20

var (
	errTooLarge = errors.New("the body is larger than 4 MiB")
	errNoRoom   = errors.New("no room for the body")
)

// load counts what the requests in progress hold.
type load struct {
	bytes    atomic.Int64
	requests atomic.Int64
	low      atomic.Int64 // requests below Urgent
}

// admit takes a place for a verified request. Those that are not urgent may fill
// half of the places, so that a flood of them cannot turn a purchase away.
func (l *load) admit(urgent bool, limit int) (leave func(), ok bool) {
	var low int64
	if !urgent {
		low = 1
	}
	leave = func() {
		l.requests.Add(-1)
		l.low.Add(-low)
	}
	requests, lows := l.requests.Add(1), l.low.Add(low)
	if requests > int64(limit) || !urgent && lows > int64(limit+1)/2 {
		leave()
		return nil, false
	}
	return leave, true
}

// readBody adds the capacity of its result to l.bytes, also when it fails. The
// buffer grows as bytes arrive, so a sender cannot hold memory by promising it.
func (l *load) readBody(req *http.Request, limit int) ([]byte, error) {
	if req.ContentLength > maxBody {
		return nil, errTooLarge
	}
	most := maxBody + 1 // The spare byte is where the end, or the excess, shows.
	var body []byte
	for {
		if len(body) == cap(body) {
			size := min(max(4*cap(body), 8<<10), most)
			if promised := int(req.ContentLength); promised >= len(body) {
				size = min(size, promised+1)
			}
			growth := int64(size - cap(body))
			// A request on its own is served, however low the limit.
			if total := l.bytes.Add(growth); total > int64(max(limit, size)) {
				l.bytes.Add(-growth)
				return body, errNoRoom
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := req.Body.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
		switch {
		case len(body) > maxBody:
			return body, errTooLarge
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return body, err
		}
	}
}

func bodyRefusal(err error) reply {
	switch {
	case errors.Is(err, errNoRoom):
		return replyShed
	case errors.Is(err, errTooLarge), errors.As(err, new(*http.MaxBytesError)):
		return refusal(http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal(http.StatusRequestTimeout, "the body arrived too slowly")
	}
	return refusal(http.StatusBadRequest, "the body was cut short")
}
