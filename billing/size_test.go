//go:build !race

package billing_test

const shopSize = 5000
