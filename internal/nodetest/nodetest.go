// Package nodetest installs the npm packages that tests run.
package nodetest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Install gives dir the node_modules of its lock file, unless it has them.
func Install(t testing.TB, dir string) {
	t.Helper()
	lock, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	if err != nil {
		t.Fatal(err)
	}
	modules := filepath.Join(dir, "node_modules")
	fresh := func() bool {
		installed, _ := os.ReadFile(filepath.Join(modules, ".installed"))
		return bytes.Equal(installed, lock)
	}
	if fresh() {
		return
	}

	// The tests of another package may be at it too, so the folder appears in one step.
	staging, err := os.MkdirTemp(dir, ".npm-")
	must(t, err)
	defer os.RemoveAll(staging)
	manifest, err := os.ReadFile(filepath.Join(dir, "package.json"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(staging, "package.json"), manifest, 0o644))
	must(t, os.WriteFile(filepath.Join(staging, "package-lock.json"), lock, 0o644))
	npm := exec.CommandContext(t.Context(), "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	npm.Dir = staging
	if output, err := npm.CombinedOutput(); err != nil {
		t.Fatalf("npm ci: %v\n%s", err, output)
	}
	must(t, os.WriteFile(filepath.Join(staging, "node_modules", ".installed"), lock, 0o644))
	if fresh() {
		return
	}
	_ = os.Rename(modules, filepath.Join(staging, "stale"))
	if err := os.Rename(filepath.Join(staging, "node_modules"), modules); !fresh() {
		t.Fatal(err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
