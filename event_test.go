package tillproof

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var envelopes = map[string]Event{
	`{"id":"evt_1","object":"event","type":"invoice.paid","api_version":"2025-03-31.basil","created":1700000000,"livemode":true,
		"account":"acct_1","data":{"previous_attributes":{"id":"old"},"object":{"lines":{"id":"x"},"id":"in_1","object":"invoice","customer":{"id":"cus_1"}}}}`: {
		ID: "evt_1", Type: "invoice.paid", APIVersion: "2025-03-31.basil", Created: time.Unix(1700000000, 0), Live: true,
		Account: "acct_1", ObjectID: "in_1", ObjectType: "invoice", Customer: "cus_1",
		Object: []byte(`{"lines":{"id":"x"},"id":"in_1","object":"invoice","customer":{"id":"cus_1"}}`),
	},
	` {"id":"evt_2","object":"v2.core.event","type":"v1.customer.updated","created":"2026-01-02T03:04:05.000Z","livemode":false,
		"context":"acct_2","related_object":{"id":"cus_2","type":"customer","url":"/v1/customers/cus_2"}}`: {
		ID: "evt_2", Type: "v1.customer.updated", Created: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Thin: true,
		Context: "acct_2", ObjectID: "cus_2", ObjectType: "customer", Customer: "cus_2",
	},
	`{"id":"evt_\u0033","object":"event","type":"ping","api_version":null,"created":1e99,"livemode":false,"request":"req_1","data":{"object":null}}`: {
		ID: "evt_3", Type: "ping",
	},
}

func TestParseEvent(t *testing.T) {
	for payload, want := range envelopes {
		want.Payload = []byte(payload)
		got, err := parseEvent(want.Payload)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

// Events captured from Stripe are not ours to ship, so this reads a folder of them.
func TestCapturedEvents(t *testing.T) {
	files, _ := filepath.Glob("../shared/real-events/*.json")
	if len(files) == 0 {
		t.Skip("no captured events")
	}
	for _, file := range files {
		payload, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		e, err := parseEvent(payload)
		if err != nil || !strings.HasSuffix(file, e.APIVersion+"-"+e.Type+".json") || e.Created.IsZero() {
			t.Errorf("%s: %s of %s, %v", file, e.Type, e.APIVersion, err)
		}
		agreesWithEncodingJSON(t, e)
	}
}

func FuzzParseEvent(f *testing.F) {
	for payload := range envelopes {
		f.Add([]byte(payload))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		if e, err := parseEvent(payload); err == nil {
			agreesWithEncodingJSON(t, e)
		}
	})
}

// agreesWithEncodingJSON checks that a handler that decodes the payload sees the
// event that the runtime saw.
func agreesWithEncodingJSON(t *testing.T, e Event) {
	if !utf8.Valid(e.Payload) || bytes.Contains(bytes.ToLower(e.Payload), []byte(`\ud`)) {
		return // Decoders may mend broken text differently.
	}
	field := func(raw []byte, path ...string) []byte {
		for _, name := range path {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(raw, &fields)
			raw = fields[name]
		}
		return raw
	}
	str := func(path ...string) (s string) {
		_ = json.Unmarshal(field(e.Payload, path...), &s)
		return s
	}
	if e.ID != str("id") || e.Type != str("type") || e.Account != str("account") || e.Live != (string(field(e.Payload, "livemode")) == "true") {
		t.Errorf("the envelope differs: %+v", e)
	}
	if object := field(e.Payload, "data", "object"); !e.Thin && bytes.HasPrefix(object, []byte("{")) {
		if !bytes.Equal(e.Object, object) || e.ObjectID != str("data", "object", "id") {
			t.Errorf("the object differs: %s with the id %q, want %s", e.Object, e.ObjectID, object)
		}
	}
}
