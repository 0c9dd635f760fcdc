//go:build race

package billing_test

// The race detector makes JSON about five times slower.
const shopSize = 300
