package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// A tiny module stands in for ours, whose build with release flags takes minutes.
func TestArchiveRunsAndMatchesItsChecksum(t *testing.T) {
	root, out := t.TempDir(), t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"go.mod":                {Data: []byte("module example")},
		"LICENSE":               {},
		"README.md":             {},
		"cmd/tillproof/main.go": {Data: []byte("package main\nvar version string\nfunc main() { print(version) }")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := release(root, out, "v1.2.3", []string{runtime.GOOS + "/" + runtime.GOARCH}); err != nil {
		t.Fatal(err)
	}

	name := fmt.Sprintf("tillproof_1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	archive, _ := os.ReadFile(filepath.Join(out, name))
	checksums, _ := os.ReadFile(filepath.Join(out, "checksums.txt"))
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name); string(checksums) != want {
		t.Errorf("checksums.txt = %q, want %q", checksums, want)
	}
	unpack := exec.Command("sh", "-c", `tar xzf "$0" && test -f LICENSE && test -f README.md && ./tillproof`, name)
	unpack.Dir = out
	if output, err := unpack.CombinedOutput(); string(output) != "v1.2.3" {
		t.Errorf("the unpacked binary printed %q, %v", output, err)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for bad, args := range map[string][2]string{`"1.2"`: {"1.2", "linux/amd64"}, `"linux"`: {"v1.2.3", "linux"}} {
		if err := release(".", t.TempDir(), args[0], args[1:]); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%v: err = %v", args, err)
		}
	}
}
