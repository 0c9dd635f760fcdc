package stripesim

import (
	"fmt"
	"regexp"
	"time"
)

// LatestVersion is the newest API version that the simulator knows.
const LatestVersion = "2026-09-30.endive"

// A version starts with its date, so versions compare as strings.
type version string

const (
	// Charges left the PaymentIntent, and refunds the charge.
	slimCharges version = "2022-11-15"
	// Versions began to carry the name of their release train.
	acacia version = "2024-09-30"
	// Periods moved to items, invoices got a parent and payments, and lines got pricing.
	basil version = "2025-03-31"
)

var versionShape = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(\.[a-z]+)?$`)

// CheckVersion says why a string is not shaped like a Stripe API version.
func CheckVersion(v string) error {
	if m := versionShape.FindStringSubmatch(v); m != nil {
		_, err := time.Parse(time.DateOnly, m[1])
		if named := m[2] != ""; err == nil && named == (version(v) >= acacia) {
			return nil
		}
	}
	return fmt.Errorf("%q is not a Stripe API version: write it like %s, or as a bare date if older than %s", v, LatestVersion, acacia)
}
