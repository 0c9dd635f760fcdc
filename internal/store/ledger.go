package store

import (
	"context"
	"encoding/json"
	"time"
)

// Ledger is what is remembered for good. Nothing in it is ever pruned.
type Ledger[Tx any] interface {
	// Once records keys in tx and returns those that were new. A concurrent
	// transaction with the same key makes it wait.
	Once(ctx context.Context, tx Tx, keys ...string) (first []string, err error)

	// Lock holds name until tx ends, so that its holders commit one at a time.
	Lock(ctx context.Context, tx Tx, name string) error

	// Grant inserts g with nothing kept unless it exists, locks its row and
	// reads it. It then stores keep(the stored Full) and returns the change.
	Grant(ctx context.Context, tx Tx, g Grant, keep func(full int64) int64) (delta int64, err error)

	// ImportGrants stores the grants that do not exist yet, and counts them.
	ImportGrants(ctx context.Context, tx Tx, grants []Grant) (added int, err error)

	// Put replaces the records of their subjects.
	Put(ctx context.Context, tx Tx, records ...Record) error

	// PutNew stores the records whose subjects have none, and counts them.
	PutNew(ctx context.Context, tx Tx, records ...Record) (added int, err error)

	// Records reads committed records in the order of their keys. What is read
	// of a subject under its lease is still true when the fence lets a commit
	// through.
	Records(ctx context.Context, q RecordQuery) ([]Record, error)

	// RecordsIn is Records as tx sees them.
	RecordsIn(ctx context.Context, tx Tx, q RecordQuery) ([]Record, error)
}

// A Grant is what one payment gave under one name.
type Grant struct {
	Payment string // cs_… or in_…
	Name    string
	Account string
	Full    int64 // what the whole payment was worth when first seen
	Kept    int64 // what is left of that after refunds and disputes
}

// A Record is a small note on a subject: what was last applied, or a cursor.
type Record struct {
	Subject
	Customer string // optional, and indexed
	Account  string // optional, and indexed
	Value    json.RawMessage
	Updated  time.Time // set by the store
}

// A RecordQuery selects records of one kind. Zero fields do not narrow it.
type RecordQuery struct {
	Kind     string
	Keys     []string // nil means any key; empty means none
	Customer string
	Account  string
	After    string // only keys above this one, for paging
	Limit    int
}
