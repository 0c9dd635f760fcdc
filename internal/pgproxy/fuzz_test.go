package pgproxy

import (
	"bufio"
	"bytes"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// FuzzFraming feeds arbitrary bytes from both sides through all that parses them.
func FuzzFraming(f *testing.F) {
	stream := func(ms ...pgproto3.Message) (out []byte) {
		for _, m := range ms {
			out = append(out, encode(m)...)
		}
		return out
	}
	f.Add(
		stream(&pgproto3.Parse{Name: "s", Query: "commit"}, &pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{1}, nil}},
			&pgproto3.Execute{}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{}),
		stream(&pgproto3.ParseComplete{}, &pgproto3.BindComplete{}, &pgproto3.DataRow{Values: [][]byte{{1}, nil}},
			&pgproto3.CommandComplete{CommandTag: []byte("BEGIN")}, &pgproto3.ErrorResponse{Code: "57014"}, &pgproto3.ReadyForQuery{TxStatus: 'I'}),
		true)
	f.Add(stream(&pgproto3.Query{String: "begin"}), stream(&pgproto3.CopyInResponse{}, &pgproto3.CopyData{Data: []byte("a")}), false)
	f.Add([]byte("Q\x3f\xff\xff\xffshort"), []byte("Z\x00\x00\x00\x03"), false)

	f.Fuzz(func(t *testing.T, fromClient, fromServer []byte, raise bool) {
		s := newState()
		steps, trip := s.plan(split(t, fromClient))
		if raise && trip != nil {
			steps = s.sabotage(steps, true)
		}
		for _, st := range steps {
			s.expect(st)
		}
		s.trip = trip
		for _, m := range split(t, fromServer) {
			if !s.observe(m) && !raise {
				t.Errorf("%q was withheld with no fault", m)
			}
		}
	})
}

// split reads all whole messages, and checks that they are the input's bytes.
func split(t *testing.T, data []byte) (all []message) {
	r := bufio.NewReaderSize(bytes.NewReader(data), 32)
	for {
		batch, err := readBatch(r)
		if all = append(all, batch...); err != nil {
			break
		}
	}
	if !bytes.HasPrefix(data, slices.Concat(all...)) {
		t.Errorf("%q was read as %q", data, all)
	}
	return all
}
