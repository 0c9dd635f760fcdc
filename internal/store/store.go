// Package store is the contract between the runtime and its database.
package store

// Store keeps the queue and the ledger in one database, whose transactions have
// the type Tx.
type Store[Tx any] interface {
	Ledger[Tx]
}

// A Subject names something that one worker at a time brings up to date.
type Subject struct {
	Kind string
	Key  string
}

func (s Subject) String() string { return s.Kind + " " + s.Key }
