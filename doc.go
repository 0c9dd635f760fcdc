// Package tillproof makes one Stripe event produce one effect.
package tillproof
