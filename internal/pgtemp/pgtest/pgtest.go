// Package pgtest gives each test a database of its own.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tillproof/tillproof/internal/pgtemp"
)

var (
	server    *pgtemp.Server
	databases atomic.Int64
	start     = sync.OnceValue(func() (err error) {
		server, err = pgtemp.Start(context.Background(), pgtemp.Options{})
		return err
	})
)

// Main runs the tests, and then stops the server if one of them started it.
// Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to do: it returns the exit code.
func Run(m *testing.M) int {
	code := m.Run()
	if server != nil {
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return code
}

// URL creates an empty database, which is dropped when the test ends. The URL
// has a query already, so further parameters follow an ampersand.
func URL(t testing.TB) string {
	t.Helper()
	if err := start(); err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	execute(t, "create database "+name)
	t.Cleanup(func() { execute(t, "drop database if exists "+name+" with (force)") })
	return strings.Replace(server.URL(), "/postgres?", "/"+name+"?", 1)
}

func execute(t testing.TB, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, sql); err != nil {
		t.Fatal(err)
	}
}
