package conformance_test

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
	"github.com/tillproof/tillproof/internal/shell"
)

// TestMain lets this binary stand in for a specimen, and for a user's tests.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "specimen" {
		if err := specimens.Main(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if path := os.Getenv("USERS_CONFIG"); path != "" {
		testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "TestBilling", F: func(t *testing.T) {
			conformance.Test(t, path, conformance.Options{})
		}}}, nil, nil)
	}
	m.Run()
}

func TestOneSubtestForEachCheck(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "tillproof.yaml")
	config := append(specimens.Config("naive", shell.Join(self, "specimen")), "\nskip: {missed-events: no repair job}"...)
	if err := os.WriteFile(path, config, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=TestBilling/(baseline|duplicate|success-page|missed)")
	cmd.Env = append(os.Environ(), "USERS_CONFIG="+path)
	out, err := cmd.CombinedOutput()

	got := map[string]string{}
	for _, match := range regexp.MustCompile(`--- (\w+): TestBilling/(\S+)`).FindAllStringSubmatch(string(out), -1) {
		got[match[2]] = match[1]
	}
	want := map[string]string{"baseline": "PASS", "duplicate-delivery": "FAIL", "success-page-race": "FAIL", "missed-events": "SKIP"}
	if diff := cmp.Diff(want, got); diff != "" || err == nil || !regexp.MustCompile(`Repeat +tillproof check`).Match(out) {
		t.Errorf("%v\n%s\n%s", err, diff, out)
	}
}
