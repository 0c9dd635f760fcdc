package pgproxy_test

import (
	"database/sql"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tillproof/tillproof/internal/nodetest"
	"github.com/tillproof/tillproof/internal/pgproxy"
)

func TestDatabaseSQL(t *testing.T) {
	r := newRig(t, on("commit", pgproxy.Raise), pass)
	db, err := sql.Open("pgx", r.URL())
	check(t, err)
	defer db.Close()
	tx, err := db.Begin()
	check(t, err)
	_, err = tx.Exec(insert, "undone")
	check(t, err)
	wantCode(t, tx.Commit(), injected)
	_, err = db.Exec(insert, "kept")
	check(t, err)
	r.wantNotes("kept")
}

func TestNodeDrivers(t *testing.T) {
	const dir = "../../conformance/testdata"
	nodetest.Install(t, dir)
	for script, want := range map[string][]string{
		"node-postgres.mjs": {"last", "prepared"},
		"postgres-js.mjs":   {"copied", "first", "last", "prepared", "third"},
	} {
		t.Run(script, func(t *testing.T) {
			r := newRig(t, on("doomed", pgproxy.Raise), pass)
			node := osexec.CommandContext(t.Context(), "node", filepath.Join(dir, "drivers", script))
			node.Env = append(os.Environ(), "DATABASE_URL="+r.URL())
			if output, err := node.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			r.wantNotes(want...)
		})
	}
}

func TestPsql(t *testing.T) {
	r := newRig(t, on("doomed", pgproxy.Raise), pass)
	psql := osexec.CommandContext(t.Context(), "psql", "--no-psqlrc", strings.Replace(r.URL(), "sslmode=disable", "sslmode=prefer", 1))
	psql.Stdin = strings.NewReader(`
		insert into notes values ('doomed');
		copy notes from stdin;` + "\ncopied\n\\.\n" + `
		select lo_from_bytea(7, 'large') \gset
		\lo_unlink 7
		insert into notes select count(*) from pg_largeobject_metadata;`)
	output, err := psql.CombinedOutput()
	if err != nil || strings.Count(string(output), "tillproof made this statement fail") != 1 {
		t.Errorf("%v\n%s", err, output)
	}
	r.wantNotes("0", "copied")
}
