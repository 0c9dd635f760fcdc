package pgproxy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tillproof/tillproof/internal/pgproxy"
)

// These tests send, message by message, what drivers of other languages send.

type messages = []pgproto3.FrontendMessage

var (
	syncPoint = messages{&pgproto3.Sync{}}
	flush     = messages{&pgproto3.Flush{}}
)

func simple(sql string) messages { return messages{&pgproto3.Query{String: sql}} }

func statement(sql string) messages {
	return messages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{}}
}

type wire struct {
	t *testing.T
	*pgproto3.Frontend
}

func newWire(t *testing.T) (*rig, wire) {
	r := newRig(t, on("doomed", pgproxy.Raise), pass)
	conn := connect(t, r.URL()).PgConn().Conn()
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return r, wire{t, pgproto3.NewFrontend(conn, conn)}
}

// expect sends the groups in one write, and compares the answers: the letter
// of each kind, with the status after a Z and the SQLSTATE after an E.
func (w wire) expect(want string, groups ...messages) {
	w.t.Helper()
	for _, group := range groups {
		for _, m := range group {
			w.Send(m)
		}
	}
	check(w.t, w.Flush())
	var got []string
	for range strings.FieldsSeq(want) {
		m, err := w.Receive()
		if err != nil {
			w.t.Fatalf("after %q, of %q: %v", got, want, err)
		}
		encoded, _ := m.Encode(nil)
		word := string(encoded[:1])
		switch m := m.(type) {
		case *pgproto3.ReadyForQuery:
			word += fmt.Sprintf("%c", m.TxStatus)
		case *pgproto3.ErrorResponse:
			word += m.Code
		}
		got = append(got, word)
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestBeginAndStatementUnderOneSync(t *testing.T) { // pgjdbc
	r, w := newWire(t)
	w.expect("1 2 C 1 2 E57014 ZE", statement("BEGIN"), statement("select 'doomed'"), syncPoint)
	w.expect("1 2 C ZI", statement("ROLLBACK"), syncPoint)
	// Its savepoints are simple queries in the midst of a batch, and skipped with it.
	w.expect("E42601 ZI", statement("nonsense"), simple("SAVEPOINT s"), statement("select 1"), syncPoint)
	w.expect("T D C ZI", simple("select 1"))
	r.wantTrips("BEGIN | select 'doomed' -> 57014 in-tx", "ROLLBACK in-tx ->", "nonsense | SAVEPOINT s -> 42601", `select 1 -> ["1"] committed`)
}

func TestStatementPipelinedBehindBeginStaysInItsTransaction(t *testing.T) { // Npgsql
	r, w := newWire(t)
	w.expect("E57014 ZE E25P02 ZE", simple("BEGIN -- doomed"), statement("insert into notes values ('a')"), syncPoint)
	r.wantNotes()
}

func TestDescribeFirstAndSeveralSyncs(t *testing.T) { // asyncpg, postgres.js
	r, w := newWire(t)
	prepare := func(sql string) messages {
		return messages{&pgproto3.Parse{Name: "s", Query: sql}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Flush{}}
	}
	add := func(note string) messages {
		return messages{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte(note)}}, &pgproto3.Execute{}, &pgproto3.Sync{}}
	}
	w.expect("1 t n", prepare(insert))
	w.expect("2 C ZI 2 E57014 ZI 2 C ZI", add("a"), add("doomed"), add("b"))
	w.expect("E42P05", prepare("select 'the name is taken'"))
	w.expect("ZI", syncPoint)
	w.expect("2 C ZI", add("c"))
	r.wantNotes("a", "b", "c")
	r.wantTrips(insert+` ["a"] -> committed`, insert+` ["doomed"] -> 57014`, insert+` ["b"] -> committed`, insert+` ["c"] -> committed`)
}

func TestRowLimitsAndTheSyncThatCommits(t *testing.T) {
	r, w := newWire(t)
	const sql = "insert into notes values ('a'), ('b'), ('c') returning note"
	page := messages{&pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Flush{}}
	w.expect("1 2 D D s", messages{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{DestinationPortal: "p"}}, page)
	w.expect("D C", page)
	r.wantNotes()
	w.expect("ZI", syncPoint)
	w.expect("1 2 D C ZI", statement("select 1"), flush, syncPoint)
	r.wantTrips(sql+` -> ["a" "b"] in-tx`, sql+` in-tx -> ["c"] in-tx`, "COMMIT in-tx -> committed", `select 1 -> ["1"] committed`)
}

func TestRaiseInTheSyncThatCommits(t *testing.T) {
	r := newRig(t, on("COMMIT", pgproxy.Raise), pass)
	w := wire{t, connect(t, r.URL()).PgConn().Frontend()}
	w.expect("1 2 C", statement("insert into notes values ('a')"), flush)
	w.expect("E57014 ZI", syncPoint)
	r.wantNotes()
}

func TestCopyInTheExtendedProtocol(t *testing.T) { // libpq, tokio-postgres
	r, w := newWire(t)
	data := func(text string) messages { return messages{&pgproto3.CopyData{Data: []byte(text)}} }
	for _, c := range []struct {
		rest messages
		want string
	}{
		{append(data("a\n"), &pgproto3.CopyDone{}), "C ZI"},
		{append(data("b\n"), &pgproto3.CopyFail{}), "E57014 ZI"},
		{append(data("too\tmany\n"), &pgproto3.CopyDone{}), "E22P04 ZI"},
	} {
		w.expect("1 2 G", statement("copy notes from stdin"), syncPoint)
		w.expect(c.want, c.rest, syncPoint)
	}
	w.expect("T D C ZI", simple("select 1"))
	r.wantNotes("a")
}

func TestRequestsBeforeAGoodbyeCount(t *testing.T) {
	r, w := newWire(t)
	w.expect("", simple("insert into notes values ('a')"), simple("insert into notes values ('b')"), messages{&pgproto3.Terminate{}})
	<-r.closed
	r.wantNotes("a", "b")
}
