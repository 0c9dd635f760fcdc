package specimens

import "encoding/json"

// The parts of Stripe's objects that the shop reads.

type object struct {
	ID string `json:"id"`
}

func (o object) cursor() string { return o.ID }

type event struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	APIVersion string `json:"api_version"`
	Created    int64  `json:"created"`
	Livemode   bool   `json:"livemode"`
	Account    string `json:"account"`
	Data       struct {
		Object   json.RawMessage `json:"object"`
		Previous json.RawMessage `json:"previous_attributes"`
	} `json:"data"`
}

// payload is the event's object as it was when the event was made.
func payload[T any](e event) (T, error) {
	var v T
	err := json.Unmarshal(e.Data.Object, &v)
	return v, err
}

// ids are the fields that every API version has in the same place.
type ids struct {
	object
	Customer      string `json:"customer"`
	PaymentIntent string `json:"payment_intent"`
}

type sessionFields struct {
	object
	Mode          string            `json:"mode"`
	Status        string            `json:"status"`
	PaymentStatus string            `json:"payment_status"`
	Reference     string            `json:"client_reference_id"`
	Customer      string            `json:"customer"`
	Invoice       string            `json:"invoice"`
	URL           string            `json:"url"`
	Metadata      map[string]string `json:"metadata"`
	Details       struct {
		Email string `json:"email"`
	} `json:"customer_details"`
}

// plainSession is a session as events and lists give it.
type plainSession struct {
	sessionFields
	PaymentIntent string `json:"payment_intent"`
}

// session is a session with its items and charge expanded.
type session struct {
	sessionFields
	Items         page[item] `json:"line_items"`
	PaymentIntent *struct {
		Status string  `json:"status"`
		Charge *charge `json:"latest_charge"`
	} `json:"payment_intent"`
}

// item belongs to a session or a subscription.
type item struct {
	Price     object `json:"price"`
	Quantity  int64  `json:"quantity"`
	PeriodEnd int64  `json:"current_period_end"`
}

type charge struct {
	object
	Amount         int64 `json:"amount"`
	AmountRefunded int64 `json:"amount_refunded"`
	Disputed       bool  `json:"disputed"`
}

type dispute struct {
	object
	Status string `json:"status"`
}

type subscription struct {
	object
	Customer     string     `json:"customer"`
	Status       string     `json:"status"`
	CancelAt     int64      `json:"cancel_at"`
	Items        page[item] `json:"items"`
	OldPeriodEnd int64      `json:"current_period_end"`
}

type invoice struct {
	object
	Customer      string     `json:"customer"`
	Status        string     `json:"status"`
	BillingReason string     `json:"billing_reason"`
	Lines         page[line] `json:"lines"`
	Parent        struct {
		Details struct {
			Subscription string `json:"subscription"`
		} `json:"subscription_details"`
	} `json:"parent"`
	OldSubscription string `json:"subscription"`
}

// paysPeriod reports whether the invoice is a subscription's paid first period or renewal.
func (in invoice) paysPeriod() bool {
	return in.Status == "paid" && (in.BillingReason == "subscription_create" || in.BillingReason == "subscription_cycle")
}

type line struct {
	object
	Period struct {
		Start int64 `json:"start"`
	} `json:"period"`
	Pricing struct {
		Details struct {
			Price string `json:"price"`
		} `json:"price_details"`
	} `json:"pricing"`
	Parent struct {
		Type    string `json:"type"`
		Details struct {
			Proration bool `json:"proration"`
		} `json:"subscription_item_details"`
	} `json:"parent"`
}

type entitlement struct {
	object
	LookupKey string `json:"lookup_key"`
}

type summary struct {
	Customer     string            `json:"customer"`
	Entitlements page[entitlement] `json:"entitlements"`
}

func lookupKeys(all []entitlement) []string {
	keys := make([]string, len(all))
	for i, e := range all {
		keys[i] = e.LookupKey
	}
	return keys
}
