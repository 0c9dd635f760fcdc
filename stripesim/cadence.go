package stripesim

import "time"

const day = 24 * 60 * 60

// A cadence is the length of a billing period.
type cadence struct {
	interval string // empty for a one-time price
	count    int
}

// after is the time n periods from an anchor. A period anchored on the 31st ends on the last day
// of a shorter month.
func (c cadence) after(anchor int64, n int) int64 {
	n *= c.count
	switch c.interval {
	case "day":
		return anchor + int64(n)*day
	case "week":
		return anchor + int64(n)*7*day
	case "year":
		n *= 12
	}
	from := time.Unix(anchor, 0).UTC()
	to := from.AddDate(0, n, 0)
	if to.Day() != from.Day() {
		to = to.AddDate(0, 0, -to.Day())
	}
	return to.Unix()
}
