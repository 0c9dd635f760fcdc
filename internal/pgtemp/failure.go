package pgtemp

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"
)

// Kill crashes the server with SIGKILL. Its data stays, for Restart.
func (s *Server) Kill() {
	if s.postmaster == nil {
		return
	}
	_ = s.postmaster.Kill()
	<-s.exited
	s.postmaster, s.killed = nil, true
}

// Restart starts the server again on the same port, through crash recovery.
func (s *Server) Restart(ctx context.Context) error {
	s.stop()
	for {
		err := s.launch(ctx)
		// The backends of a killed postmaster take a moment to notice.
		if err == nil || !strings.Contains(err.Error(), "is still in use") {
			s.killed = false
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Standby starts a streaming replica of s, which must be closed first. Setting
// synchronous_standby_names to '*' on s makes it synchronous, and pg_promote()
// on the replica makes it take writes.
func (s *Server) Standby(ctx context.Context) (*Server, error) {
	replica := &Server{opts: s.opts, password: s.password, bin: s.bin}
	// Once promoted, it has no standby of its own to wait for.
	replica.opts.Settings = maps.Clone(s.opts.Settings)
	delete(replica.opts.Settings, "synchronous_standby_names")
	return replica.create(ctx, func(ctx context.Context) error {
		return replica.run(ctx, "pg_basebackup", "--pgdata", replica.DataDir(), "--write-recovery-conf", "--checkpoint", "fast",
			"--no-sync", "--host", "127.0.0.1", "--port", strconv.Itoa(s.port), "--username", "postgres")
	})
}
