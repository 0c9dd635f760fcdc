package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tillproof/tillproof/stripesim"
)

const rolled = "whsec_beingRolled"

// Oddities are genuine deliveries that look unusual.
var Oddities = []Sending{
	{Note: "300 kB, with non-ASCII text", Body: enlarge},
	{Note: "the valid signature is the first of two", Sign: func(body []byte, secret string) ([]byte, string) {
		return body, stripesim.Sign(body, time.Now(), secret, rolled)
	}},
	{Note: "the valid signature is the second of two", Sign: func(body []byte, secret string) ([]byte, string) {
		return body, stripesim.Sign(body, time.Now(), rolled, secret)
	}},
}

var schemeV0 = regexp.MustCompile(`,v0=\w*`)

// Forgeries are deliveries that must be refused.
var Forgeries = []Sending{
	{Note: "a wrong secret", Sign: func(body []byte, _ string) ([]byte, string) {
		return body, stripesim.Sign(body, time.Now(), "whsec_somebodyElse")
	}},
	{Note: "a body changed after signing", Sign: func(body []byte, secret string) ([]byte, string) {
		changed := edit(body, func(event map[string]any) { event["pending_webhooks"] = 99 })
		return changed, stripesim.Sign(body, time.Now(), secret)
	}},
	{Note: "a signature from yesterday", Sign: func(body []byte, secret string) ([]byte, string) {
		return body, stripesim.Sign(body, time.Now().Add(-24*time.Hour), secret)
	}},
	{Note: "no signature", Sign: func(body []byte, _ string) ([]byte, string) { return body, "" }},
	{Note: "only a v0 signature", Sign: func(body []byte, secret string) ([]byte, string) {
		header := schemeV0.ReplaceAll([]byte(stripesim.Sign(body, time.Now(), secret)), nil)
		return body, string(bytes.Replace(header, []byte("v1="), []byte("v0="), 1))
	}},
}

// UnrelatedType is an event type that no billing code needs.
const UnrelatedType = "balance.available"

// SendUnrelated sends an event of UnrelatedType in the place of e. It must get a 2xx.
func (t *Trial) SendUnrelated(e *stripesim.Event) {
	unrelated := *e
	unrelated.Type = UnrelatedType
	t.Send(Sending{MustAccept: true, Body: func(body []byte) []byte {
		return edit(body, func(event map[string]any) {
			funds := []any{map[string]any{"amount": 700, "currency": "usd"}}
			event["type"] = UnrelatedType
			event["data"] = map[string]any{"object": map[string]any{
				"object": "balance", "livemode": false, "available": funds, "pending": funds,
			}}
		})
	}}, &unrelated)
}

// enlarge fills an event's metadata nearly to Stripe's limits, and pads the rest with white space.
func enlarge(body []byte) []byte {
	const size = 300_000
	body = edit(body, func(event map[string]any) {
		object := event["data"].(map[string]any)["object"].(map[string]any)
		if metadata, ok := object["metadata"].(map[string]any); ok {
			for i := range 40 {
				metadata[fmt.Sprint("note_", i)] = strings.Repeat("Žluť 請求書 🧾", 45)
			}
		}
	})
	return bytes.Replace(body, []byte("{"), []byte("{"+strings.Repeat(" ", max(size-len(body), 0))), 1)
}

// edit changes an event's body, which the simulator wrote and so is JSON.
func edit(body []byte, change func(event map[string]any)) []byte {
	var event map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	_ = decoder.Decode(&event)
	change(event)
	body, _ = json.MarshalIndent(event, "", "  ")
	return body
}
