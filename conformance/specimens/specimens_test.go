package specimens_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
)

func TestEveryCheckHasAFlaw(t *testing.T) {
	for _, id := range conformance.CheckIDs() {
		if !slices.ContainsFunc(specimens.All(), func(s specimens.Specimen) bool { return s.Check == id && s.Name != "naive" }) {
			t.Errorf("no flaw tests %s", id)
		}
	}
}

func TestSpecimensAreWellFormed(t *testing.T) {
	names := map[string]bool{}
	for _, s := range specimens.All() {
		if names[s.Name] {
			t.Errorf("two specimens are named %s", s.Name)
		}
		names[s.Name] = true
		checks := slices.Clone(s.Also)
		if !s.Sound() {
			checks = append(checks, s.Check)
		}
		for id := range s.Skips {
			checks = append(checks, id)
		}
		for _, id := range checks {
			if !slices.Contains(conformance.CheckIDs(), id) {
				t.Errorf("%s names %q, which is no check", s.Name, id)
			}
		}
		load(t, s, "")
	}
}

func TestMainNamesWhatIsWrong(t *testing.T) {
	t.Setenv("DATABASE_URL", "")
	for args, want := range map[string]string{
		"":             "want setup, serve or repair",
		"dance naive":  "want setup, serve or repair",
		"serve nobody": `no specimen is named "nobody"`,
		"serve naive":  "DATABASE_URL is not set",
	} {
		if err := specimens.Main(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Main(%q) = %v, want %q", args, err, want)
		}
	}
}
