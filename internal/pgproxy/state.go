package pgproxy

import (
	"bytes"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
)

// state mirrors what the server knows of a connection.
type state struct {
	statements map[string]string // SQL by name
	portals    map[string]portal

	pending  []step // sent, and not yet fully answered
	skipping bool   // After an error, the server drops all up to a Sync.
	copying  bool   // The server waits for COPY data.

	inTx        bool
	explicit    bool // The transaction began with BEGIN.
	uncommitted bool // A statement has succeeded in it.

	trip  *Trip // being answered
	shown int
}

type portal struct {
	sql    string
	params [][]byte
}

// A step is a message on its way to the server.
type step struct {
	message
	runs   bool // It executes sql.
	sql    string
	hidden bool   // It is ours, so the client hears only of its failure.
	undo   func() // for when the server refuses or skips it
}

func newState() state {
	return state{statements: map[string]string{}, portals: map[string]portal{}}
}

// plan reads a request. The trip is nil if it executes nothing.
func (s *state) plan(request []message) ([]step, *Trip) {
	steps := make([]step, len(request))
	trip := &Trip{InTx: s.inTx}
	for i, m := range request {
		st := &steps[i]
		if st.message = m; s.skipping {
			continue
		}
		// What does not decode is for the server to refuse.
		switch m.kind() {
		case parse:
			var p pgproto3.Parse
			if p.Decode(m.body()) == nil {
				st.undo = s.define(p.Name, p.Query)
			}
		case bind:
			var b pgproto3.Bind
			if b.Decode(m.body()) == nil {
				s.portals[b.DestinationPortal] = portal{s.statements[b.PreparedStatement], b.Parameters}
			}
		case closeObject:
			var c pgproto3.Close
			if c.Decode(m.body()) == nil && c.ObjectType == 'S' {
				st.undo = s.define(c.Name, "")
			}
		case execute:
			p := s.portals[firstString(m)]
			st.runs, st.sql, trip.Params = true, p.sql, append(trip.Params, p.params...)
		case query:
			st.runs, st.sql = true, firstString(m)
		case functionCall:
			st.runs, st.sql = true, "(function call)"
		case syncPoint:
			if len(trip.SQL) == 0 && s.uncommitted && !s.explicit {
				st.runs, st.sql = true, "COMMIT"
			}
		}
		if st.runs {
			trip.SQL = append(trip.SQL, st.sql)
		}
	}
	if len(trip.SQL) == 0 {
		return steps, nil
	}
	return steps, trip
}

// define names a statement, or forgets the name if sql is empty.
func (s *state) define(name, sql string) (undo func()) {
	before := s.statements[name]
	if s.statements[name] = sql; sql == "" {
		delete(s.statements, name)
	}
	return func() { s.define(name, before) }
}

// expect notes that the server will answer st, if it will.
func (s *state) expect(st step) {
	switch st.kind() {
	case syncPoint:
		s.pending = append(s.pending, st)
	case parse, bind, describe, execute, closeObject, query, functionCall:
		if !s.skipping {
			s.pending = append(s.pending, st)
		}
	}
}

// observe follows one message from the server, and says whether it is for the client.
func (s *state) observe(m message) bool {
	var head step
	var asked byte
	if len(s.pending) > 0 {
		head = s.pending[0]
		asked = head.kind()
	}
	trip := s.trip
	if trip == nil || head.hidden && m.kind() != errorResponse {
		trip = &Trip{}
	}
	extended := asked != 0 && asked != query && asked != functionCall && asked != syncPoint

	switch m.kind() {
	case dataRow:
		var row pgproto3.DataRow
		if s.shown < maxShown && row.Decode(m.body()) == nil {
			trip.Rows = s.show(trip.Rows, row.Values...)
		}
		return true
	case copyData:
		trip.Rows = s.show(trip.Rows, m.body())
		return true
	case copyInResponse:
		// During a COPY the server ignores the Sync that came with it.
		s.copying, s.pending = true, s.pending[:min(len(s.pending), 1)]
		return true
	case errorResponse:
		var e pgproto3.ErrorResponse
		if trip.Err == "" && e.Decode(m.body()) == nil {
			trip.Err = e.Code + " " + e.Message
		}
		s.copying, s.uncommitted, s.inTx = false, false, s.explicit
		if extended {
			s.skipToSync()
		}
		return true
	case readyForQuery:
		s.ready(trip, bytes.Equal(m.body(), []byte("I")))
		if asked != 0 && !extended {
			s.pending = s.pending[1:]
		}
		return true
	case commandComplete:
		s.completed(trip, firstString(m))
	case portalSuspended:
		s.inTx, s.uncommitted = true, true
	case parseComplete, bindComplete, closeComplete, rowDescription, noData, emptyQuery:
	default:
		return true
	}
	// Each of those is the last answer to a message of the extended protocol.
	if extended {
		s.pending = s.pending[1:]
	}
	return !head.hidden
}

func (s *state) skipToSync() {
	end := slices.IndexFunc(s.pending, func(st step) bool { return st.kind() == syncPoint })
	if end < 0 {
		end = len(s.pending)
	}
	for _, st := range slices.Backward(s.pending[:end]) {
		if st.undo != nil {
			st.undo()
		}
	}
	s.skipping, s.pending = true, s.pending[end:]
}

// completed follows the transaction by command tags, as a request may end one
// and begin another, or be answered with no ReadyForQuery.
func (s *state) completed(trip *Trip, tag string) {
	trip.Tags = append(trip.Tags, tag)
	switch tag {
	case "BEGIN", "START TRANSACTION":
		s.inTx, s.explicit = true, true
	case "COMMIT":
		trip.Committed = true
		s.inTx, s.explicit, s.uncommitted = false, false, false
	case "ROLLBACK", "PREPARE TRANSACTION": // The first is also the tag of ROLLBACK TO.
		s.uncommitted = false
	default:
		s.inTx, s.uncommitted = true, true
	}
}

func (s *state) ready(trip *Trip, idle bool) {
	if idle {
		trip.Committed = trip.Committed || s.uncommitted
		s.uncommitted = false
		clear(s.portals)
	}
	s.skipping, s.inTx, s.explicit = false, !idle, !idle
}

// show adds values to list while the trip is within maxShown.
func (s *state) show(list [][]byte, values ...[]byte) [][]byte {
	const overhead = 24 // so that NULLs count too
	for _, v := range values {
		room := maxShown - s.shown
		if room <= 0 {
			break
		}
		if len(v) > room {
			v = bytes.Clone(v[:room])
		}
		list, s.shown = append(list, v), s.shown+len(v)+overhead
	}
	return list
}

func firstString(m message) string {
	text, _, _ := bytes.Cut(m.body(), []byte{0})
	return string(text)
}
