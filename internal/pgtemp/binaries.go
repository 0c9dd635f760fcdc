package pgtemp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// Where packages put the server's programs when they keep them off PATH.
var installPatterns = []string{
	"/usr/lib/postgresql/*/bin/initdb",
	"/usr/pgsql-*/bin/initdb",
	"/usr/libexec/postgresql*/initdb",
	"/opt/homebrew/opt/postgresql*/bin/initdb",
	"/usr/local/opt/postgresql*/bin/initdb",
	"/Applications/Postgres.app/Contents/Versions/*/bin/initdb",
	`C:\Program Files\PostgreSQL\*\bin\initdb.exe`,
}

func (s *Server) findBinaries(ctx context.Context) error {
	if s.bin == "" {
		s.bin = s.installed(ctx)
	}
	if s.bin != "" {
		return nil
	}
	var provider embeddedpostgres.DownloadProvider
	if os.Geteuid() == 0 {
		// The server's account cannot read root's cache.
		provider.CacheDir = filepath.Join(s.dir, "download")
	}
	download, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{
		Version: embeddedpostgres.V17, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH,
	})
	if err != nil {
		return fmt.Errorf("none is installed (install one, or put its initdb on PATH), and the download failed: %w", err)
	}
	if download.Release != nil {
		s.undo = append(s.undo, download.Release)
	}
	s.bin = filepath.Join(download.Dir, "bin")
	return s.owner.give(s.dir)
}

// installed returns the folder of a server that our owner can run: the one on
// PATH, else the newest. Client-only packages have an initdb and no server.
func (s *Server) installed(ctx context.Context) string {
	var found []string
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	for _, pattern := range installPatterns {
		paths, _ := filepath.Glob(pattern)
		slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(b, a) })
		found = append(found, paths...)
	}
	for _, initdb := range found {
		initdb, err := filepath.EvalSymlinks(initdb)
		if err != nil {
			continue
		}
		probe := Server{owner: s.owner, dir: s.dir, bin: filepath.Dir(initdb)}
		if probe.run(ctx, "postgres", "--version") == nil {
			return probe.bin
		}
	}
	return ""
}
