package tillproof_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof"
	"github.com/tillproof/tillproof/postgres"
)

func TestInlineAnswersAfterTheCommit(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	rt.On("paid", recordEvent)
	for range 2 {
		s.deliver(rt, paid("evt_1"), 200)
		s.want(1, "effects")
		s.want(0, queue)
	}
	s.deliver(rt, event("evt_2", "other", "x", ""), 200)
	s.want(1, "tillproof.events where object = 'in_evt_1' and customer = 'cus_1' and payload = $1", paid("evt_1"))
	s.want(1, "tillproof.events")
}

func TestInboxAnswersOnceStored(t *testing.T) {
	s := newShop(t)
	// With this Poll, only a wake-up can start the work.
	rt := s.runtime(tillproof.Config{Inbox: true, Tuning: tillproof.Tuning{Poll: time.Hour}})
	rt.On("paid", recordEvent)
	rt.Route("changed", toCustomer)
	rt.Handle("customer", func(ctx context.Context, w *work) error { return commitEffect(ctx, w, w.Key) })
	large := append(paid("evt_large"), bytes.Repeat([]byte(" "), 1<<20)...)
	for _, body := range [][]byte{paid("evt_1"), paid("evt_1"), large} {
		s.deliver(rt, body, 200)
	}
	s.want(0, "effects")
	s.want(2, queue)

	s.run(rt)
	s.await(2, "effects")
	s.deliver(rt, paid("evt_2"), 200)
	s.await(3, "effects")
	s.deliver(rt, event("evt_3", "changed", "sub_1", "cus_1"), 200)
	s.await(4, "effects")
	s.want(0, queue)
}

func TestManyDeliveriesHaveOneEffectEach(t *testing.T) {
	for _, inbox := range []bool{false, true} {
		t.Run(fmt.Sprint("inbox=", inbox), func(t *testing.T) {
			s := newShop(t)
			var replicas [2]*runtime
			for i := range replicas {
				cfg := tillproof.Config{Inbox: inbox, Tuning: tillproof.Tuning{Workers: 2, Backoff: time.Millisecond}}
				replicas[i] = s.runtimeOn(postgres.New(s.connect(nil)), cfg)
				replicas[i].OnOnce("paid", byObject, func(ctx context.Context, tx pgx.Tx, e tillproof.Event) error {
					return effect(ctx, tx, e.ObjectID)
				})
				if inbox {
					s.run(replicas[i])
				}
			}
			// Each payment has twin events, and each event is sent to both replicas.
			var answers []<-chan int
			for i := range 400 {
				body := event(fmt.Sprint("evt_", i/2), "paid", fmt.Sprint("in_", i/4), fmt.Sprint("cus_", i/20))
				answers = append(answers, postAsync(replicas[i%2], body))
			}
			for _, answer := range answers {
				s.answered(answer, 200)
			}
			if inbox {
				s.await(0, queue)
			}
			s.want(100, "effects")
			s.want(100, "(select distinct name from effects) names")
		})
	}
}

func TestBadRequestsStoreNothing(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	rt.On("paid", recordEvent)
	body, now := paid("evt_1"), time.Now()
	refused := func(got *httptest.ResponseRecorder, status int, cause string) {
		t.Helper()
		if got.Code != status || !strings.Contains(got.Body.String(), cause) {
			t.Errorf("got %d %q, want %d and %q", got.Code, got.Body, status, cause)
		}
	}
	for signature, cause := range map[string]string{
		"":                                      "header is missing",
		"nonsense":                              "malformed",
		sign(body, "whsec_other", now):          "no v1 signature matches",
		sign(body, "", now):                     "no v1 signature matches",
		sign(paid("evt_2"), secret, now):        "body was changed",
		sign(body, secret, now.Add(-time.Hour)): "five minutes old",
		strings.Replace(sign(body, secret, now), "v1=", "v0=", 1): "no v1 signature",
	} {
		refused(postSigned(rt, body, signature), 400, cause)
	}
	edited := func(from, to string) string { return strings.Replace(string(body), from, to, 1) }
	for signed, cause := range map[string]string{
		"":                              "not JSON",
		string(body[:50]):               "not JSON",
		"[]":                            "not an event",
		edited(`"event"`, `"charge"`):   "not an event",
		edited(`"evt_1"`, `""`):         "id is empty",
		edited(`"evt_1"`, `7`):          "id is empty",
		edited(`evt_1`, `evt\u0000`):    "id is not text",
		edited(`cus_1`, `cus\u0000`):    "customer is not text",
		edited(`"livemode":false,`, ``): "livemode",
		edited(`evt_1`, strings.Repeat("x", 5000)):              "id is longer",
		strings.Repeat("[", 2<<20) + strings.Repeat("]", 2<<20): "nested too deeply",
	} {
		refused(post(rt, []byte(signed)), 400, cause)
	}
	refused(post(rt, make([]byte, 4<<20+1)), 413, "4 MiB")
	get := httptest.NewRecorder()
	rt.ServeHTTP(get, httptest.NewRequest(http.MethodGet, "/", nil))
	refused(get, 405, "POST")
	s.want(0, "tillproof.events")

	s.deliver(rt, append(body, bytes.Repeat([]byte(" "), 4<<20-len(body))...), 200)
	s.want(1, "effects")
}

func TestPayloadsAreStoredAsSent(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	rt.On("paid", recordEvent)
	body := bytes.Replace(paid(`evt_'"\,{}é`), []byte(`"livemode"`), []byte(`"note":"\u0000 日本`+"\xff"+`","livemode"`), 1)
	s.deliver(rt, body, 200)
	s.want(1, "tillproof.events where id = $1 and payload = $2", `evt_'"\,{}é`, body)
}

func TestSecretsRoll(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{Secrets: []string{"whsec_old", secret + "\r\n"}})
	rt.On("paid", recordEvent)
	s.deliver(rt, paid("evt_1"), 200)
	body, now := paid("evt_2"), time.Now()
	_, old, _ := strings.Cut(sign(body, "whsec_old", now), ",")
	if got := postSigned(rt, body, sign(body, "whsec_unknown", now)+","+old); got.Code != 200 {
		t.Fatalf("a second v1 signature got %d", got.Code)
	}
	s.deliver(s.runtime(tillproof.Config{Secrets: []string{}}), paid("evt_3"), 500)
	s.want(2, "effects")
}

func TestForeignEventsChangeNothing(t *testing.T) {
	s := newShop(t)
	with := func(id, fields string) []byte {
		return bytes.Replace(paid(id), []byte(`"livemode":false`), []byte(fields), 1)
	}
	plain := s.runtime(tillproof.Config{})
	platform := s.runtime(tillproof.Config{Connected: func(account string) bool { return account == "acct_ours" }})
	live := s.runtime(tillproof.Config{Mode: tillproof.LiveMode})
	for _, rt := range []*runtime{plain, platform, live} {
		rt.On("paid", recordEvent)
	}
	s.deliver(live, paid("evt_1"), 200)
	s.deliver(plain, with("evt_2", `"livemode":true`), 200)
	s.deliver(plain, with("evt_3", `"livemode":false,"account":"acct_ours"`), 200)
	s.deliver(platform, with("evt_4", `"livemode":false,"account":"acct_other"`), 200)
	s.want(0, "tillproof.events")
	s.deliver(platform, with("evt_5", `"livemode":false,"account":"acct_ours"`), 200)
	s.deliver(live, with("evt_6", `"livemode":true`), 200)
	s.want(2, "effects")
}

func TestSecretsAndPayloadsStayOutOfLogsAndReplies(t *testing.T) {
	s := newShop(t)
	rt := s.runtime(tillproof.Config{})
	rt.On("paid", func(context.Context, pgx.Tx, tillproof.Event) error { panic("private trouble") })
	body := bytes.Replace(paid("evt_1"), []byte(`"livemode"`), []byte(`"email":"buyer@example.com","livemode"`), 1)
	postSigned(rt, body, sign(body, "whsec_other", time.Now()))
	if got := post(rt, body); got.Code != 503 || strings.Contains(got.Body.String(), "private") {
		t.Errorf("got %d %q", got.Code, got.Body)
	}
	if log := s.log.String(); !strings.Contains(log, "evt_1") || strings.Contains(log, "buyer@") || strings.Contains(log, "whsec") {
		t.Error("the log lacks the event's id, or shows too much")
	}
}

func TestConfigIsChecked(t *testing.T) {
	for cause, cfg := range map[string]tillproof.Config{
		"Mode":                {Secrets: []string{secret}},
		"Secrets[1] is empty": {Mode: tillproof.TestMode, Secrets: []string{secret, " \n"}},
		"Workers is negative": {Mode: tillproof.TestMode, Tuning: tillproof.Tuning{Workers: -1}},
		"unit":                {Mode: tillproof.TestMode, Tuning: tillproof.Tuning{Lease: 30}},
	} {
		if _, err := tillproof.New(postgres.New(newShop(t).pool), cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
	for key, want := range map[string]tillproof.Mode{"sk_test_1": "test", "rk_live_1": "live", "pk_live_1": "", "": ""} {
		if got, err := tillproof.ModeOf(key); got != want || (err != nil) != (want == "") {
			t.Errorf("ModeOf(%q) = %q, %v", key, got, err)
		}
	}
}
