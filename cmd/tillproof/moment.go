package main

import (
	"time"

	"github.com/tillproof/tillproof/internal/human"
)

// A moment is a flag that takes a date, a time or an age.
type moment struct{ *time.Time }

func (m moment) Set(text string) (err error) {
	*m.Time, err = human.ParseTime(text, time.Now())
	return err
}

func (m moment) String() string { return human.Time(*m.Time) }

func (moment) Type() string { return "time" }
