package stripesim_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/stripe/stripe-go/v85"

	"github.com/tillproof/tillproof/stripesim"
)

func Example() {
	sim, err := stripesim.New(stripesim.Config{
		Catalog: []stripesim.Price{{ID: "price_pro", Amount: 2000, Interval: "month"}},
		Events:  []string{"invoice.paid", "invoice.payment_failed"},
	})
	if err != nil {
		log.Fatal(err)
	}
	api := httptest.NewServer(sim.Handler(stripesim.Hooks{}))
	defer api.Close()

	customer := sim.NewCustomer(stripesim.CustomerParams{Email: "buyer@example.com"})
	purchase, _ := sim.Subscribe(customer, "price_pro", nil, stripesim.PayOptions{})
	_, _ = sim.Renew(purchase.Subscription, false)
	for _, event := range sim.Events(customer) {
		fmt.Println(event.Type)
	}

	client := stripe.NewClient(sim.APIKey(), stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{URL: &api.URL})))
	sub, _ := client.V1Subscriptions.Retrieve(context.Background(), purchase.Subscription, nil)
	fmt.Println(sub.Status)
	// Output:
	// invoice.paid
	// invoice.payment_failed
	// past_due
}
