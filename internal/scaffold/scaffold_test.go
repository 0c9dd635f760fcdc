package scaffold

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheLinesThatInitPrints(t *testing.T) {
	manual, err := os.ReadFile("../../docs/sdks.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range stacks {
		if lines, err := files.ReadFile("sdk/" + s.sdk + ".txt"); err != nil || !strings.Contains(string(manual), string(lines)) {
			t.Errorf("%s: %v; docs/sdks.md lacks:\n%s", s.name, err, lines)
		}
	}
}
