package stripesim

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const maxBody = 16 << 20

// Hooks see each call, with no lock held, and may be nil. A hook holds a call by blocking.
type Hooks struct {
	// Before runs when the call arrives. After a fault the call is not executed, and After does not run.
	Before func(*Call) Fault
	// After runs when the reply has been computed but not sent. A fault replaces the reply; the
	// effect stays, and so does the reply saved under the call's idempotency key.
	After func(*Call) Fault
}

// Call is one request to the API or the sink.
type Call struct {
	Method, Path, Query, IdempotencyKey string
	Body                                []byte
	Context                             context.Context // ends when the caller hangs up

	// The rest is set for After.
	Status   int
	Reply    []byte
	Executed bool // it took effect: neither a replay nor an error
	Unknown  bool // it uses a route or parameter that the simulator lacks
}

// Fault is what a hook does to a call or a delivery.
type Fault int

// The faults.
const (
	NoFault     Fault = iota
	RateLimited       // 429
	ServerError       // 500
	Dropped           // the connection closes with no reply
)

type reply struct {
	status            int
	body              []byte
	limited           string // why the rate limiter refused
	replayed, unknown bool
	unsaved           bool // refused before execution, so the idempotency key stays free
}

// Handler serves the API under /v1/, and under /sink/ a third party that answers 200 {} to
// anything and treats Idempotency-Key as Stripe does. A Sim may have many handlers.
func (s *Sim) Handler(hooks Hooks) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxBody))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			refusal(http.StatusRequestEntityTooLarge, "A request may have up to %d bytes.", maxBody).reply().write(w)
			return
		} else if err != nil {
			panic(http.ErrAbortHandler)
		}
		call := &Call{
			Method: req.Method, Path: req.URL.Path, Query: req.URL.RawQuery, Body: body,
			IdempotencyKey: req.Header.Get("Idempotency-Key"), Context: req.Context(),
		}
		id := "req_" + rand.Text()[:14]
		w.Header().Set("Request-Id", id)
		w.Header().Set("Stripe-Version", cmp.Or(req.Header.Get("Stripe-Version"), s.config.APIVersion))
		if call.IdempotencyKey != "" {
			w.Header().Set("Idempotency-Key", call.IdempotencyKey)
		}
		if inject(hooks.Before, call, w) {
			return
		}
		answer := s.answer(req, call, id)
		call.Status, call.Reply, call.Unknown = answer.status, answer.body, answer.unknown
		call.Executed = answer.status == http.StatusOK && !answer.replayed
		if !inject(hooks.After, call, w) {
			answer.write(w)
		}
	})
}

// inject runs a hook and reports whether it answered the call with a fault.
func inject(hook func(*Call) Fault, call *Call, w http.ResponseWriter) bool {
	if hook == nil {
		return false
	}
	switch hook(call) {
	case RateLimited:
		rateLimited("global-rate").write(w)
	case ServerError:
		(&apiError{status: http.StatusInternalServerError, Type: "api_error", Message: "An unknown error occurred."}).reply().write(w)
	case Dropped:
		panic(http.ErrAbortHandler)
	default:
		return false
	}
	return true
}

func (a reply) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if a.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	if a.limited != "" {
		w.Header().Set("Stripe-Rate-Limited-Reason", a.limited)
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body) // The caller has hung up.
}

func (s *Sim) answer(req *http.Request, call *Call, requestID string) reply {
	if call.Path == "/sink" || strings.HasPrefix(call.Path, "/sink/") {
		return s.keys.once("sink", call.IdempotencyKey, call.Method+req.URL.RequestURI()+"\n"+string(call.Body), s.config.Now(), func() reply {
			return reply{status: http.StatusOK, body: []byte("{}")}
		})
	}
	if call.Method == http.MethodGet {
		s.reads.Add(1)
	}
	if !s.authentic(req) {
		return refusal(http.StatusUnauthorized, "Invalid API Key provided. The simulator takes only the key that it was started with.").reply()
	}
	route, ids := findRoute(call.Method, call.Path)
	if route == nil {
		answer := refusal(http.StatusNotFound, "Unrecognized request URL (%s: %s). The simulator does not serve it.", call.Method, call.Path).reply()
		answer.unknown = true
		return answer
	}
	// Beta features follow the version, after a semicolon.
	v, _, _ := strings.Cut(cmp.Or(req.Header.Get("Stripe-Version"), s.config.APIVersion), ";")
	if err := CheckVersion(v); err != nil {
		return invalid("", "Invalid Stripe API version: %v", err).reply()
	}
	if s.limiter != nil && !s.limiter.Allow() {
		return rateLimited("global-rate")
	}
	if limiter := s.perPath[route]; limiter != nil && !limiter.Allow() {
		return rateLimited("endpoint-rate")
	}

	r := &request{Sim: s, url: call.Path, ids: ids, version: version(v), scope: s.home}
	if account := req.Header.Get("Stripe-Account"); account != s.shop.id {
		r.account = account
	}
	form, key, canonical := call.Query+"&"+string(call.Body), "", ""
	if call.Method == http.MethodPost {
		values, _ := url.ParseQuery(form) // run reports a malformed form.
		key, canonical = call.IdempotencyKey, call.Path+"?"+values.Encode()
	}
	return s.keys.once("api"+r.account, key, canonical, s.config.Now(), func() reply {
		// The state is read halfway through the call, as it would be across a network.
		time.Sleep(s.config.Latency / 2)
		defer time.Sleep(s.config.Latency / 2)
		return r.run(route, form, &cause{requestID, key})
	})
}

func (s *Sim) authentic(req *http.Request) bool {
	key, _, ok := req.BasicAuth()
	if !ok {
		_, key, _ = strings.Cut(req.Header.Get("Authorization"), " ")
	}
	return key == "s"+s.config.APIKey[1:] || key == "r"+s.config.APIKey[1:]
}

func (s *Sim) setLimits() {
	if n := s.config.RateLimit; n > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(n), n)
	}
	if n := s.config.EndpointRateLimit; n > 0 {
		s.perPath = map[*route]*rate.Limiter{}
		for _, route := range routes {
			s.perPath[route] = rate.NewLimiter(rate.Limit(n), n)
		}
	}
}

func rateLimited(reason string) reply {
	answer := refusal(http.StatusTooManyRequests, "Request rate limit exceeded.").coded("rate_limit").reply()
	answer.limited = reason
	return answer
}
