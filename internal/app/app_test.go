//go:build unix

package app_test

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
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tillproof/tillproof/internal/app"
)

// The test binary is also the app: "$SELF" serve.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "serve":
		fmt.Println(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/exit" {
				os.Exit(1)
			}
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprint(w, os.Getpid())
		})))
		os.Exit(1)
	case "detach", "daemon": // Serve from a new session, with or without a parent.
		child := exec.Command(os.Args[0], "serve")
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if os.Args[1] == "detach" {
			_ = child.Run()
		} else {
			child.Stdout = os.Stdout
			_ = child.Start()
		}
	case "supervise":
		p, _ := app.Start(spec(`"$SELF" serve`))
		_ = p.Ready(context.Background())
		fmt.Println(p.URL())
		time.Sleep(time.Hour)
	default:
		os.Exit(m.Run())
	}
}

func spec(command string) app.Spec {
	self, _ := os.Executable()
	return app.Spec{Command: command, Env: func(port int) []string {
		return append(os.Environ(), "SELF="+self, "PORT="+strconv.Itoa(port), "GORACE=atexit_sleep_ms=0")
	}}
}

func start(t *testing.T, s app.Spec) *app.Process {
	t.Helper()
	s.Dir = t.TempDir()
	p, err := app.Start(s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// serverPID waits for the app and asks who serves.
func serverPID(t *testing.T, p *app.Process) string {
	t.Helper()
	if err := p.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	pid, err := get(p.URL())
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func get(url string) (string, error) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// state is the letter that ps gives a process, or "dead".
func state(pid string) string {
	out, _ := exec.Command("ps", "-o", "state=", "-p", strings.TrimSpace(pid)).Output()
	if s := strings.TrimSpace(string(out)); s != "" && s[0] != 'Z' {
		return s[:1]
	}
	return "dead"
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("err = %v, want %q in it", err, part)
		}
	}
}

func TestFreezeKillAndCloseReachEveryProcess(t *testing.T) {
	commands := map[string]string{
		"itself":   `exec "$SELF" serve`,
		"child":    `trap '' TERM; "$SELF" serve & wait`,
		"detached": `"$SELF" detach`,
	}
	if runtime.GOOS == "linux" {
		commands["daemon"] = `"$SELF" daemon; sleep 3600`
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			p := start(t, spec(command))
			first, url := serverPID(t, p), p.URL()
			if err := p.Freeze(); err != nil || state(first) != "T" {
				t.Errorf("Freeze: %v, state %s", err, state(first))
			}
			p.Thaw()
			if got := serverPID(t, p); got != first {
				t.Errorf("after Thaw, %s serves in place of %s", got, first)
			}
			if p.Kill(); state(first) != "dead" {
				t.Error("alive after Kill")
			}
			p.Kill() // perhaps while it starts
			second := serverPID(t, p)
			if second == first || p.URL() != url || p.Exits() != 0 {
				t.Errorf("after Kill: pid %s at %s, %d exits", second, p.URL(), p.Exits())
			}
			if err := p.Freeze(); err != nil {
				t.Error(err)
			}
			if p.Close(); state(second) != "dead" {
				t.Error("alive after Close")
			}
			wantError(t, p.Ready(t.Context()), "closed")
		})
	}
}

func crash(p *app.Process) {
	before := p.Exits()
	_, _ = get(p.URL() + "/exit")
	for p.Exits() == before {
		time.Sleep(time.Millisecond)
	}
}

func TestRestartsAfterEveryCrash(t *testing.T) {
	p := start(t, spec(`"$SELF" serve`))
	for range 12 {
		serverPID(t, p)
		crash(p)
	}
	if serverPID(t, p); p.Exits() != 12 {
		t.Errorf("Exits = %d", p.Exits())
	}
}

func TestGivesUp(t *testing.T) {
	t.Run("crash at start", func(t *testing.T) {
		p := start(t, spec(`echo no such module >&2; exit 7`))
		wantError(t, p.Ready(t.Context()), "exit status 7", "no such module")
	})
	t.Run("goes to the background", func(t *testing.T) {
		p := start(t, spec(`sleep 3600 & echo $!`))
		wantError(t, p.Ready(t.Context()), "foreground")
		if state(p.Output()) != "dead" {
			t.Error("the child lives on")
		}
	})
	t.Run("never listens", func(t *testing.T) {
		s := spec(`sleep 3600`)
		s.StartTimeout = 50 * time.Millisecond
		wantError(t, start(t, s).Ready(t.Context()), "no HTTP answer", "$PORT")
	})
	t.Run("cannot start again", func(t *testing.T) {
		p := start(t, spec(`mkdir lock || exit 3; "$SELF" serve`))
		serverPID(t, p)
		crash(p)
		wantError(t, p.Ready(t.Context()), "keeps ending", "exit status 3", "lock")
	})
	t.Run("no such folder", func(t *testing.T) {
		_, err := app.Start(app.Spec{Command: "true", Dir: filepath.Join(t.TempDir(), "absent")})
		wantError(t, err, "absent")
	})
}

func TestOutputIsBounded(t *testing.T) {
	p := start(t, spec(`yes | head -c 20000000; echo the end; exit 1`))
	err := p.Ready(t.Context())
	wantError(t, err, "the end")
	if len(p.Output()) > 1<<20 || len(err.Error()) > 1<<13 {
		t.Errorf("kept %d bytes, and %d in the error", len(p.Output()), len(err.Error()))
	}
}

func TestTakenPortIsRetried(t *testing.T) {
	s := spec(`"$SELF" serve`)
	env := s.Env
	var squatter net.Listener
	s.Env = func(port int) []string {
		if squatter == nil {
			squatter, _ = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		}
		return env(port)
	}
	p := start(t, s)
	defer squatter.Close()
	if serverPID(t, p); p.URL() == "http://"+squatter.Addr().String() {
		t.Error("the app is on the taken port")
	}
}

func TestAppDiesWithTheSuite(t *testing.T) {
	suite := exec.CommandContext(t.Context(), os.Args[0], "supervise")
	stdout, _ := suite.StdoutPipe()
	if err := suite.Start(); err != nil {
		t.Fatal(err)
	}
	url, _ := bufio.NewReader(stdout).ReadString('\n')
	pid, err := get(strings.TrimSpace(url))
	if err != nil {
		t.Fatal(err)
	}
	_ = suite.Process.Kill()
	_ = suite.Wait()
	for deadline := time.Now().Add(time.Minute); state(pid) != "dead"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the app outlived the suite")
		}
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestCommand(t *testing.T) {
	output, err := app.Command(t.Context(), `sleep 3600 & echo $! >&2; exit $CODE`, "", append(os.Environ(), "CODE=4")).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 4 || len(output) == 0 || state(string(output)) != "dead" {
		t.Errorf("err = %v; child %q is %s", err, output, state(string(output)))
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var child string
	cmd := app.Command(ctx, `sleep 3600 & echo $!; wait`, "", nil)
	cmd.Stdout = writerFunc(func(p []byte) { child = string(p); cancel() })
	if err := cmd.Run(); !errors.Is(err, context.Canceled) || state(child) != "dead" {
		t.Errorf("err = %v; child %q is %s", err, child, state(child))
	}
}
