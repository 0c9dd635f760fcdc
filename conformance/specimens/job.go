package specimens

import "context"

// kind is a sort of subject. Each sorts before those that can follow from it, which gives the inbox's rows
// one lock order.
type kind string

const (
	sessionJob       kind = "checkout"      // by Checkout Session
	receiptJob       kind = "receipt"       // by payment
	invoiceJob       kind = "invoice"       // by invoice
	invoicesJob      kind = "history"       // by customer
	subscriptionsJob kind = "subscriptions" // by customer
	entitlementsJob  kind = "entitlements"  // by customer
)

// job asks for one subject to be brought up to date.
type job struct {
	kind kind
	id   string
	// cause is kept for the record. Only a flaw lets it decide anything.
	cause event
}

func (j job) subject() string { return string(j.kind) + " " + j.id }

// then is a job that follows from this one.
func (j job) then(k kind, id string) job { return job{k, id, j.cause} }

// The causes that are not Stripe's.
var (
	pageLoad  = event{Type: "success page"}
	repairRun = event{Type: "repair"}
)

// outcome is what reading a subject found: changes to store, and jobs to do once they are stored.
type outcome struct {
	changes []change
	next    []job
}

// change is a link, pack, period, standing, featureSet or receiptSent.
type change any

type link struct{ customer, account string }

type payment struct {
	id, account, price string
	credits            int64 // what the buyer keeps
	cause              event
}

type pack struct{ payment }

type period struct {
	payment
	subscription string
	start        int64
}

type standing struct {
	account string
	rows    []subscriptionRow
}

type subscriptionRow struct {
	ID        string `json:"id"`
	Live      bool   `json:"live"`
	PeriodEnd int64  `json:"period_end"`
}

type featureSet struct {
	customer, account string
	features          []string
}

type receiptSent struct{ payment string }

// inline does jobs, and those that follow from them, before it returns.
func inline(settle func(context.Context, job) ([]job, error)) func(context.Context, ...job) error {
	return func(ctx context.Context, jobs ...job) error {
		for len(jobs) > 0 {
			next, err := settle(ctx, jobs[0])
			if err != nil {
				return err
			}
			jobs = append(next, jobs[1:]...)
		}
		return nil
	}
}
