package postgres_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tillproof/tillproof/internal/tether"
)

// startPgBouncer puts a pooler in transaction mode before a database, and
// returns its URL. It has fewer server connections than the tests have clients,
// and wipes each after every transaction, so nothing can rely on a session.
func startPgBouncer(t *testing.T, database string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	u, err := url.Parse(database)
	noError(t, err)
	password, _ := u.User.Password()
	if password != "" {
		password = "password=" + password
	}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	address := probe.Addr().(*net.TCPAddr)
	noError(t, probe.Close())

	config := fmt.Sprintf(`[databases]
* = host=%s port=%s user=%s %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_reset_query_always = 1
`, u.Hostname(), u.Port(), u.User.Username(), password, address.Port)
	if os.Geteuid() == 0 {
		config += "user = nobody\n" // It refuses to run as root.
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	noError(t, os.WriteFile(file, []byte(config), 0o600))

	cmd := exec.CommandContext(t.Context(), program, file)
	log, err := cmd.StderrPipe()
	noError(t, err)
	noError(t, cmd.Start())
	untie, err := tether.Tie(`kill "$1"`, strconv.Itoa(cmd.Process.Pid))
	noError(t, err)
	t.Cleanup(func() {
		untie()
		_ = cmd.Wait()
	})
	var said string
	for lines := bufio.NewScanner(log); !strings.Contains(said, "process up"); said += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatal("PgBouncer did not start:\n" + said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	u.Host = address.String()
	return u.String()
}
