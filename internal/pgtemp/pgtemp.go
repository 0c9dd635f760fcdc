// Package pgtemp runs a throwaway PostgreSQL server on loopback.
package pgtemp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tillproof/tillproof/internal/tether"
)

// Options adjust a server. The zero value is the fastest.
type Options struct {
	// Durable turns fsync on. Without it, commits survive Kill but not a power cut.
	Durable bool
	// Settings are server parameters, which override ours.
	Settings map[string]string
}

// Server is a running cluster. Its methods, URL apart, must not be called concurrently.
type Server struct {
	opts     Options
	owner    owner
	dir      string
	bin      string
	password string
	port     int
	undo     []func() error

	postmaster *os.Process
	exited     chan struct{}
	killed     bool
}

// Start creates a cluster and returns once it takes connections. The context
// bounds only the start.
func Start(ctx context.Context, opts Options) (*Server, error) {
	s := &Server{opts: opts, password: rand.Text()}
	return s.create(ctx, s.initdb)
}

// URL names the database postgres, as the superuser postgres.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/postgres?sslmode=disable", s.password, s.port)
}

// BinDir holds psql, pg_ctl and PostgreSQL's other programs.
func (s *Server) BinDir() string { return s.bin }

// DataDir is the cluster's data directory.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

// Close stops the server and deletes its files.
func (s *Server) Close() error {
	if s.killed {
		// Only a successor frees the shared memory of a killed server.
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = s.Restart(ctx)
	}
	s.stop()
	var err error
	for ; len(s.undo) > 0; s.undo = s.undo[:len(s.undo)-1] {
		err = errors.Join(err, s.undo[len(s.undo)-1]())
	}
	return err
}

// create has fill write the data directory, and serves it.
func (s *Server) create(ctx context.Context, fill func(context.Context) error) (_ *Server, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("start a throwaway PostgreSQL: %w", err), s.Close())
		}
	}()
	if s.owner, err = findOwner(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(s.owner.tempDir(), "tillproof-pg-"); err != nil {
		return nil, err
	}
	release, err := tether.Tie(cleanUpScript, s.dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(s.dir))
	}
	s.undo = append(s.undo, func() error {
		defer release()
		return os.RemoveAll(s.dir)
	})
	if err := s.owner.give(s.dir); err != nil {
		return nil, err
	}
	if err := s.findBinaries(ctx); err != nil {
		return nil, err
	}
	if err := fill(ctx); err != nil {
		return nil, err
	}
	// Another process may take the port between our look and the server's bind.
	for attempt := 1; ; attempt++ {
		if s.port, err = freePort(); err != nil {
			return nil, err
		}
		if err = s.launch(ctx); err == nil {
			return s, nil
		}
		if attempt == 5 || !strings.Contains(err.Error(), "could not bind") {
			return nil, err
		}
	}
}

// cleanUpScript stops the server in folder $1 and deletes the folder. It goes
// round again because an initdb may still be writing there.
const cleanUpScript = `for try in 1 2 3 4 5 6 7 8 9 10; do
	if read pid < "$1/data/postmaster.pid" && [ "$pid" -gt 0 ] && kill -QUIT "$pid"; then sleep 1; fi
	rm -rf "$1" && break
	sleep 1
done`

func (s *Server) initdb(ctx context.Context) error {
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(s.password), 0o600); err != nil {
		return err
	}
	if err := s.owner.give(passwordFile); err != nil {
		return err
	}
	return s.run(ctx, "initdb", "--pgdata", s.DataDir(), "--username", "postgres", "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
}

// launch starts the postmaster and waits until it lets us in.
func (s *Server) launch(ctx context.Context) error {
	settings := map[string]string{
		"listen_addresses":        "127.0.0.1",
		"port":                    strconv.Itoa(s.port),
		"unix_socket_directories": "",
		"max_connections":         "300",
		"fsync":                   strconv.FormatBool(s.opts.Durable),
		"full_page_writes":        strconv.FormatBool(s.opts.Durable),
	}
	maps.Copy(settings, s.opts.Settings)
	args := []string{"-D", s.DataDir()}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(context.WithoutCancel(ctx), "postgres", args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.postmaster, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		err := s.ping(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("postgres: %v\n%s", cmd.ProcessState, output)
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, s.URL()+"&connect_timeout=5&target_session_attrs=any")
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (s *Server) stop() {
	if s.postmaster == nil {
		return
	}
	if s.quit() != nil {
		_ = s.postmaster.Kill()
	}
	<-s.exited
	s.postmaster = nil
}

func (s *Server) run(ctx context.Context, program string, args ...string) error {
	if output, err := s.command(ctx, program, args...).CombinedOutput(); err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("%s: %w\n%s", program, err, output))
	}
	return nil
}

func (s *Server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	// PG variables are meant for the user's own database.
	for _, v := range os.Environ() {
		if !strings.HasPrefix(v, "PG") {
			cmd.Env = append(cmd.Env, v)
		}
	}
	cmd.Env = append(cmd.Env, "LC_ALL=C", "TZ=UTC", "HOME="+s.dir, "PGPASSWORD="+s.password)
	s.owner.adopt(cmd)
	return cmd
}

func freePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}
