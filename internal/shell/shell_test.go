package shell

import (
	"os/exec"
	"testing"
)

func TestJoinSurvivesTheShell(t *testing.T) {
	out, err := exec.Command("sh", "-c", Join("printf", "[%s]", "", "it's", "a b", "$HOME `x` *", "é\n")).Output()
	if want := "[][it's][a b][$HOME `x` *][é\n]"; string(out) != want || err != nil {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestHarmless(t *testing.T) {
	if got, want := Harmless("é\t\x1b[2J\r\n\r\u009b\u202e\xff"), "é\t\\x1b[2J\n\\r\\u009b\\u202e\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
