package stripesim

import (
	"strconv"
	"strings"
)

var couponKind = &kind{name: "coupon", shared: true}

// A coupon is a record for the API to show. It takes nothing off any amount.
type coupon struct {
	base
	name, currency, duration string
	amountOff, months        int64
	percentOff               float64
}

func (*coupon) kind() *kind { return couponKind }

func (c *coupon) render(version) fields {
	return c.common(couponKind, "max_redemptions redeem_by").with(fields{
		"amount_off": orNull(c.amountOff), "currency": orNull(c.currency), "duration": c.duration, "duration_in_months": orNull(c.months),
		"name": orNull(c.name), "percent_off": orNull(c.percentOff), "times_redeemed": 0, "valid": true,
	})
}

func createCoupon(r *request) any {
	c := &coupon{
		base: r.Sim.child(&r.shop, couponKind, r.metadata(nil)), name: r.str("name"), currency: strings.ToLower(r.str("currency")),
		duration: r.oneOf("duration", "once", "forever", "repeating"), months: r.integer("duration_in_months", 0, 1, 1200),
		amountOff: r.integer("amount_off", 0, 1, maxAmount),
	}
	if c.amountOff == 0 {
		r.require("percent_off")
		c.percentOff, _ = strconv.ParseFloat(r.str("percent_off"), 64) // What is not a number is out of range.
		if !(c.percentOff > 0 && c.percentOff <= 100) {
			r.fail(invalid("percent_off", "percent_off must be above 0 and at most 100."))
		}
	}
	if r.claimID(c); r.ok() {
		r.create(c, "coupon.created")
	}
	return c
}

// getCoupon takes a miss for our gap: the app may name a coupon that its real account has.
func getCoupon(r *request) any {
	if _, ok := r.objects[r.ids[0]].(*coupon); !ok {
		miss := noSuch(couponKind, r.ids[0], "id")
		miss.unknown = true
		r.fail(miss)
	}
	return target[*coupon](r)
}
