package main

// An offer is a price at Stripe. A plan's features are set there, as Entitlements.
type offer struct {
	Price, Name, Cost string
	Credits           int64
	Monthly           bool
}

var catalog = []offer{
	{Price: "price_pack", Name: "Credit pack", Cost: "$10", Credits: 500},
	{Price: "price_pro", Name: "Pro", Cost: "$20", Credits: 1000, Monthly: true},
	{Price: "price_max", Name: "Max", Cost: "$50", Credits: 3000, Monthly: true},
}

var plans = []string{"price_pro", "price_max"}

func offerOf(price string) (offer, bool) {
	for _, o := range catalog {
		if o.Price == price {
			return o, true
		}
	}
	return offer{}, false
}
