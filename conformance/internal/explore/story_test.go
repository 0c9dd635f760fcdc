package explore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSavedStoriesLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "story.json")
	story := Story{[]Move{{Do: "buy"}, {Account: 1, Do: "deliver", Event: paid, Fault: "kill", At: 2, After: true}}}
	if err := story.Save(path); err != nil {
		t.Fatal(err)
	}
	clean, _ := os.ReadFile(path)
	for text, wantErr := range map[string]string{
		string(clean): "",
		"\uFEFF" + strings.ReplaceAll(string(clean), "\n", "\r\n"): "",
		`{"moves": [{"do": "steal"}]}`:                             `move 1: there is no move "steal"`,
		`{"moves": [{"do": "buy", "how": "twice"}]}`:               `no variant "twice"`,
		`{"moves": [{"do": "deliver", "fault": "fire"}]}`:          `no fault "fire"`,
		`{"moves": [{"do": "buy", "n": -1}]}`:                      "out of range",
		`{"steps": []}`:                                            `unknown field "steps"`,
		``:                                                         "not a story",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Load(path)
		if wantErr == "" && (err != nil || !slices.Equal(got.Moves, story.Moves)) || wantErr != "" && (err == nil || !strings.Contains(err.Error(), wantErr)) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestShrinkKeepsWhatMatters(t *testing.T) {
	// It fails with a purchase, either one, and later a delivery that is killed.
	fails := func(s Story) bool {
		buy := slices.IndexFunc(s.Moves, func(m Move) bool { return m.Do == "buy" })
		return buy >= 0 && slices.ContainsFunc(s.Moves[buy:], func(m Move) bool { return m.Fault == "kill" })
	}
	killed := Move{Do: "deliver", Fault: "kill", At: 3}
	story := Story{[]Move{{Do: "tie"}, {Do: "buy"}, {Do: "deliver", Fault: "cut"}, {Do: "buy"}, {Do: "flush", N: 4}, killed, {Do: "refund"}}}
	if got := Shrink(story, fails); !slices.Equal(got.Moves, []Move{{Do: "buy"}, killed}) {
		t.Errorf("got %v", got)
	}
}
