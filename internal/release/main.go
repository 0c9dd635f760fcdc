// Command release builds the archives of a release, and their checksums.
//
//	go run ./internal/release v1.2.3
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var versionForm = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "`folder` to write to")
	targets := flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "systems to build for")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage, from the repository's root: go run ./internal/release [-out FOLDER] [-targets OS/ARCH,...] VERSION")
	}
	if err := release(".", *out, flag.Arg(0), strings.Split(*targets, ",")); err != nil {
		log.Fatal(err)
	}
}

// release builds the module at root for each target.
func release(root, out, version string, targets []string) error {
	if !versionForm.MatchString(version) {
		return fmt.Errorf("the version %q is not of the form v1.2.3 or v1.2.3-rc.1", version)
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "tillproof-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	var checksums []byte
	for _, target := range targets {
		system, arch, ok := strings.Cut(target, "/")
		if !ok {
			return fmt.Errorf("the target %q is not of the form linux/amd64", target)
		}
		binary := filepath.Join(work, "tillproof")
		build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", binary, "./cmd/tillproof")
		build.Dir = root
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build for %s: %w\n%s", target, err, output)
		}
		archive, err := pack(binary, filepath.Join(root, "LICENSE"), filepath.Join(root, "README.md"))
		if err != nil {
			return err
		}
		name := fmt.Sprintf("tillproof_%s_%s_%s.tar.gz", version[1:], system, arch)
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums, 0o644)
}

// pack records no owner and a fixed time, so the same source gives the same bytes.
func pack(binary string, documents ...string) ([]byte, error) {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	add := func(path string, mode fs.FileMode) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: filepath.Base(path), Mode: int64(mode), Size: int64(len(content)), ModTime: time.Unix(1e9, 0)}
		if err := files.WriteHeader(header); err != nil {
			return err
		}
		_, err = files.Write(content)
		return err
	}
	err := add(binary, 0o755)
	for _, document := range documents {
		err = errors.Join(err, add(document, 0o644))
	}
	err = errors.Join(err, files.Close(), compressed.Close())
	return archive.Bytes(), err
}
