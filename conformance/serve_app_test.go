package conformance

import "testing"

func TestUnseenOutput(t *testing.T) {
	for _, c := range []struct{ shown, output, want string }{
		{"", "a\n", "a\n"},
		{"a\n", "a\n", ""},
		{"a\n", "a\na\n", "a\n"},
		{"first\nsecond\nthird\n", "ond\nthird\nfourth\n", "fourth\n"},
		{"first\n", "x\ny\n", "x\ny\n"},
	} {
		if got := unseen(c.shown, c.output); got != c.want {
			t.Errorf("after %q, %q adds %q, want %q", c.shown, c.output, got, c.want)
		}
	}
}
