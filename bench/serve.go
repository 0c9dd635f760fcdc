package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime/pprof"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// serve runs one contender until its input closes, and prints its address. It has
// a process to itself so that its CPU time and memory can be told apart.
func serve(ctx context.Context, args []string) error {
	if len(args) != 2 || contenders[args[0]] == nil {
		return errors.New("serve needs a contender and a database URL")
	}
	pool, err := pgxpool.New(ctx, fmt.Sprintf("%s&pool_max_conns=%d", args[1], poolSize))
	if err != nil {
		return err
	}
	handler, err := contenders[args[0]](ctx, pool)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if name := os.Getenv("BENCH_PROFILE"); name != "" {
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	go http.Serve(listener, handler) //nolint:errcheck // The load generator reports a server that is gone.
	fmt.Println(listener.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// A server is a process that runs serve.
type server struct {
	addr  string
	cmd   *exec.Cmd
	input io.Closer
}

func startServer(ctx context.Context, contender, url string) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &server{cmd: exec.CommandContext(ctx, self, "serve", contender, url)}
	s.cmd.Stderr = os.Stderr
	if s.input, err = s.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%s did not start: %w", contender, err)
	}
	s.addr = strings.TrimSpace(line)
	return s, nil
}

func (s *server) stop() {
	s.input.Close()
	_ = s.cmd.Wait()
}
