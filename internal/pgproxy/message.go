package pgproxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The kinds of message that a client sends.
const (
	bind         = 'B'
	closeObject  = 'C'
	copyData     = 'd' // also from the server
	copyDone     = 'c'
	copyFail     = 'f'
	describe     = 'D'
	execute      = 'E'
	flush        = 'H'
	functionCall = 'F'
	parse        = 'P'
	query        = 'Q'
	syncPoint    = 'S'
	terminate    = 'X'
)

// The kinds of message from the server that we act on.
const (
	bindComplete    = '2'
	closeComplete   = '3'
	commandComplete = 'C'
	copyInResponse  = 'G'
	dataRow         = 'D'
	emptyQuery      = 'I'
	errorResponse   = 'E'
	noData          = 'n'
	parseComplete   = '1'
	portalSuspended = 's'
	readyForQuery   = 'Z'
	rowDescription  = 'T'
)

const (
	headerSize = 5
	maxMessage = 1 << 30 // PostgreSQL's own limit
)

// A message is one whole frame: kind, length and body.
type message []byte

func (m message) kind() byte   { return m[0] }
func (m message) body() []byte { return m[headerSize:] }

func encode(m pgproto3.Message) message {
	out, _ := m.Encode(nil) // It fails only above maxMessage.
	return out
}

// readBatch waits for one message, and adds those that came with it.
func readBatch(r *bufio.Reader) ([]message, error) {
	var batch []message
	for {
		header, err := r.Peek(headerSize)
		if err != nil {
			return batch, err
		}
		size := 1 + int64(binary.BigEndian.Uint32(header[1:]))
		if size < headerSize || size > maxMessage {
			return batch, errors.New("invalid message length")
		}
		if len(batch) > 0 && size > int64(r.Buffered()) {
			return batch, nil
		}
		// Memory follows the bytes that arrive, not the length that is claimed.
		var m message
		for len(m) < int(size) {
			have, more := len(m), min(int(size)-len(m), max(len(m), 1<<16))
			m = slices.Grow(m, more)[:have+more]
			if _, err := io.ReadFull(r, m[have:]); err != nil {
				return batch, err
			}
		}
		if batch = append(batch, m); r.Buffered() < headerSize {
			return batch, nil
		}
	}
}
