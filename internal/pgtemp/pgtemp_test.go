package pgtemp_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/internal/pgtemp"
)

func start(t *testing.T, opts pgtemp.Options) *pgtemp.Server {
	t.Helper()
	s, err := pgtemp.Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// query returns the first value of the last statement.
func query(t *testing.T, s *pgtemp.Server, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return string(results[len(results)-1].Rows[0][0])
}

func gone(dir string) bool {
	_, err := os.Stat(filepath.Dir(dir))
	return errors.Is(err, fs.ErrNotExist)
}

func TestStartAndClose(t *testing.T) {
	private := t.TempDir()
	if err := os.Chmod(private, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", private)
	s := start(t, pgtemp.Options{Settings: map[string]string{"work_mem": "7MB"}})
	got := query(t, s, `select concat_ws(' ', current_user, current_setting('server_encoding'),
		current_setting('max_connections'), current_setting('fsync'), current_setting('work_mem'))`)
	if want := "postgres UTF8 300 off 7MB"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := pgx.Connect(t.Context(), strings.Replace(s.URL(), "@", "x@", 1)); err == nil {
		t.Error("a wrong password got in")
	}
	if err := s.Close(); err != nil || !gone(s.DataDir()) {
		t.Errorf("Close: %v, folder gone: %v", err, gone(s.DataDir()))
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	t.Parallel()
	_, err := pgtemp.Start(t.Context(), pgtemp.Options{Settings: map[string]string{"no_such_setting": "1MB"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("err = %v", err)
	}
}

func TestCommitsSurviveKillAndFailover(t *testing.T) {
	t.Parallel()
	primary := start(t, pgtemp.Options{Durable: true, Settings: map[string]string{"synchronous_standby_names": "*"}})
	standby, err := primary.Standby(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer standby.Close()
	query(t, primary, "create table kept as select 42 n; select 1")
	primary.Kill()
	if got := query(t, standby, "select pg_promote()"); got != "t" {
		t.Fatal("not promoted")
	}
	if got := query(t, standby, "update kept set n = n + 1 returning n"); got != "43" {
		t.Errorf("after failover: %s", got)
	}
	if err := primary.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := query(t, primary, "select n || current_setting('fsync') from kept"); got != "42on" {
		t.Errorf("after restart: %s", got)
	}
}

func TestDiesWithItsParent(t *testing.T) {
	if os.Getenv("PGTEMP_PARENT") != "" {
		s := start(t, pgtemp.Options{})
		fmt.Printf("%s\n%s\n", s.URL(), s.DataDir())
		time.Sleep(time.Hour)
	}
	if runtime.GOOS == "windows" {
		t.Skip("nothing guards the server on Windows")
	}
	t.Parallel()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestDiesWithItsParent$")
	parent.Env = append(os.Environ(), "PGTEMP_PARENT=1")
	stdout, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	conn, err := pgx.Connect(t.Context(), lines.Text())
	if err != nil {
		t.Fatal(err)
	}
	lines.Scan()
	_ = parent.Process.Kill()
	_ = parent.Wait()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for conn.Ping(ctx) == nil || !gone(lines.Text()) {
		if ctx.Err() != nil {
			t.Fatal("the server or its folder outlived the parent")
		}
		time.Sleep(20 * time.Millisecond)
	}
}
