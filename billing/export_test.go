package billing

import (
	"reflect"

	"github.com/tillproof/tillproof"
)

// Outcome names what the runtime would do with a sender's error.
func Outcome(err error) string {
	switch reflect.TypeOf(err) {
	case nil:
		return "done"
	case reflect.TypeOf(tillproof.Permanent(err)):
		return "permanent"
	case reflect.TypeOf(tillproof.Later(err, 0)):
		return "later"
	}
	return "retry"
}
