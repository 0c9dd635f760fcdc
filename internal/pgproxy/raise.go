package pgproxy

import (
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
)

// failure has the code of a statement timeout: any statement may meet it, and
// no driver takes it for a broken connection or for bad data.
const failure = `DO $$BEGIN RAISE 'tillproof made this statement fail' USING ERRCODE = 'query_canceled'; END$$`

const blank = `(?:\s|/\*.*?\*/|--[^\n]*)*`

var (
	begins      = regexp.MustCompile(`(?is)^` + blank + `(begin|start\s+transaction)\b[^;]*(;` + blank + `set\s[^;]*)*;?` + blank + `$`)
	ends        = regexp.MustCompile(`(?is)^` + blank + `(commit|end|rollback|abort)\b`)
	toSavepoint = regexp.MustCompile(`(?is)^` + blank + `rollback(\s+(work|transaction))?\s+to\b`)
)

// sabotage rewrites a request so that its first statement fails at the server.
//
// Drivers send BEGIN along with the statement after it, in the same request or
// pipelined behind it. That BEGIN is let through, or the statement would run
// outside its transaction, which no real failure brings about.
func (s *state) sabotage(steps []step, pipelined bool) []step {
	var at int
	for i, st := range steps {
		if st.runs {
			if at = i; !begins.MatchString(st.sql) {
				break
			}
		}
	}
	victim := steps[at]

	var instead []step
	switch {
	case pipelined && begins.MatchString(victim.sql):
		instead = ours("tillproof_begin", "BEGIN")
	case s.explicit && ends.MatchString(victim.sql) && !toSavepoint.MatchString(victim.sql):
		// A COMMIT that fails still ends its transaction.
		instead = ours("tillproof_rollback", "ROLLBACK")
	}
	if kind := victim.kind(); kind == query || kind == functionCall {
		instead = append(instead, step{message: encode(&pgproto3.Query{String: failure})})
		return slices.Replace(steps, at, at+1, instead...)
	}
	// The victim stays: after the error the server skips it, or answers it if it is the Sync.
	return slices.Insert(steps, at, append(instead, ours("tillproof_failure", failure)...)...)
}

// ours runs sql unseen. It uses a name to spare the client's unnamed statement
// and portal, and drops the statement first, since nothing runs after an error.
func ours(name, sql string) []step {
	return []step{
		{hidden: true, message: encode(&pgproto3.Parse{Name: name, Query: sql})},
		{hidden: true, message: encode(&pgproto3.Bind{DestinationPortal: name, PreparedStatement: name})},
		{hidden: true, message: encode(&pgproto3.Close{ObjectType: 'S', Name: name})},
		{hidden: true, message: encode(&pgproto3.Execute{Portal: name})},
	}
}
