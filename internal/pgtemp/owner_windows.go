package pgtemp

import (
	"context"
	"os"
	"os/exec"
)

// owner is always our own account on Windows.
type owner struct{}

func findOwner() (owner, error) { return owner{}, nil }
func (owner) tempDir() string   { return os.TempDir() }
func (owner) give(string) error { return nil }
func (owner) adopt(*exec.Cmd)   {}

func (s *Server) quit() error {
	return s.run(context.Background(), "pg_ctl", "stop", "--pgdata", s.DataDir(), "--mode", "immediate")
}
