package pgproxy

import (
	"bufio"
	"context"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	maxRequest = 16 << 20 // A longer pipeline is split into several trips.
	maxHeld    = 4 << 20  // A longer reply is passed on as it comes, but for its end.
	maxShown   = 1 << 20  // of a trip's rows, and of its COPY data
	// A write up to this size fits in an empty socket buffer, so it cannot block.
	smallWrite = 8 << 10
)

// A session relays one connection. Two goroutines only read, so that a client's
// death is seen during a hold; all else happens in run.
type session struct {
	ctx            context.Context
	cut            func()
	client, server net.Conn
	pid            uint32
	hooks          Hooks

	fromClient, fromServer chan []message
	unread                 []message   // from the client
	saidGoodbye            atomic.Bool // the client's last requests count though it has left
	held                   []byte      // for the client
	writing                chan struct{}

	state
}

func newSession(ctx context.Context, cut func(), client, server net.Conn, pid uint32, hooks Hooks) *session {
	return &session{
		ctx: ctx, cut: cut, client: client, server: server, pid: pid, hooks: hooks,
		fromClient: make(chan []message, 256), fromServer: make(chan []message, 4),
		state: newState(),
	}
}

func (s *session) run() {
	go func() {
		s.read(s.client, s.fromClient, func(last message) bool {
			s.saidGoodbye.Store(last.kind() == terminate)
			return last.kind() == terminate
		})
		if !s.saidGoodbye.Load() {
			s.cut()
		}
	}()
	go func() {
		// What the server said before it left is still owed to the client.
		defer close(s.fromServer)
		s.read(s.server, s.fromServer, func(message) bool { return false })
	}()
	for {
		request := s.nextRequest()
		if request == nil || !s.relay(request) {
			return
		}
	}
}

func (s *session) read(conn net.Conn, out chan<- []message, isLast func(message) bool) {
	r := bufio.NewReaderSize(conn, 32<<10)
	for {
		batch, err := readBatch(r)
		if len(batch) == 0 {
			return
		}
		done := isLast(batch[len(batch)-1])
		select {
		case out <- batch:
		case <-s.ctx.Done():
			return
		}
		if done || err != nil {
			return
		}
	}
}

// nextRequest collects messages up to one that the client waits after. It
// returns nil when the connection is over.
func (s *session) nextRequest() []message {
	var request []message
	for size := 0; ; {
		if len(s.unread) == 0 {
			select {
			case s.unread = <-s.fromClient:
			case batch, open := <-s.fromServer: // a notification, or a last word
				if s.hear(batch); !open || !s.release() {
					return nil
				}
				continue
			case <-s.ctx.Done():
				return nil
			}
		}
		m := s.unread[0]
		if len(request) > 0 && (m.kind() == terminate || size > maxRequest) {
			return append(request, encode(&pgproto3.Flush{}))
		}
		s.unread, request, size = s.unread[1:], append(request, m), size+len(m)
		switch m.kind() {
		case parse, bind, describe, execute, closeObject:
		case query, functionCall, syncPoint:
			return request
		case flush:
			if len(s.unread) == 0 || s.unread[0].kind() != syncPoint {
				return request
			}
		case terminate:
			s.send(m)
			return nil
		default: // The rest of a failed COPY, or something for the server to refuse.
			return append(request, encode(&pgproto3.Flush{}))
		}
	}
}

// relay takes a request to the server and its reply back, and says whether the connection lives.
func (s *session) relay(request []message) bool {
	steps, trip := s.plan(request)
	if trip == nil {
		whole := s.exchange(steps)
		return s.release() && whole
	}

	trip.PID = s.pid
	fault := s.hooks.Before(trip)
	if fault == Raise {
		steps = s.sabotage(steps, len(s.unread) > 0 || len(s.fromClient) > 0)
	}
	// The reading goroutine may not yet have seen a death during the hold.
	if fault == Cut || hungUp(s.client) && !s.saidGoodbye.Load() {
		s.cut()
	}
	s.trip, s.shown = trip, 0
	trip.Lost = s.ctx.Err() != nil || !s.exchange(steps)
	trip.StillInTx = s.inTx && !trip.Lost
	s.trip = nil
	return s.hooks.After(trip) != Cut && s.release() && !trip.Lost
}

// exchange sends steps and holds their reply. It says whether that is whole.
func (s *session) exchange(steps []step) bool {
	var out []byte
	for _, st := range steps {
		out = append(out, st.message...)
		s.expect(st)
	}
	s.send(out)
	for len(s.pending) > 0 || s.writing != nil {
		var copyInput chan []message
		if s.copying && s.writing == nil {
			if len(s.unread) > 0 {
				s.forwardCopy()
				continue
			}
			copyInput = s.fromClient
		}
		select {
		case s.unread = <-copyInput:
		case <-s.writing:
			s.writing = nil
		case batch, open := <-s.fromServer:
			if !open {
				return len(s.pending) == 0
			}
			if len(s.held) > maxHeld && !s.release() {
				return false
			}
			if s.hear(batch); s.copying && !s.release() {
				return false
			}
		case <-s.ctx.Done():
			return false
		}
	}
	return true
}

// forwardCopy sends the COPY data that has arrived.
func (s *session) forwardCopy() {
	var out []byte
	for len(s.unread) > 0 && s.copying {
		m := s.unread[0]
		s.unread, out = s.unread[1:], append(out, m...)
		switch m.kind() {
		case copyData:
			if s.trip != nil {
				s.trip.Params = s.show(s.trip.Params, m.body())
			}
		case copyDone, copyFail:
			// The outcome must not wait for a Sync, which is the next request.
			s.copying, out = false, append(out, encode(&pgproto3.Flush{})...)
		}
	}
	s.sendAside(out)
}

// send leaves errors to the reading side, which also has the server's reason.
func (s *session) send(out []byte) {
	if len(out) > smallWrite {
		s.sendAside(out)
		return
	}
	_, _ = s.server.Write(out)
}

// sendAside writes while we go on reading: a server that cannot write stops reading.
func (s *session) sendAside(out []byte) {
	done := make(chan struct{})
	s.writing = done
	go func() {
		defer close(done)
		_, _ = s.server.Write(out)
	}()
}

func (s *session) hear(batch []message) {
	for _, m := range batch {
		if s.observe(m) {
			s.held = append(s.held, m...)
		}
	}
}

// release gives the client what is held, and says whether the session goes on.
func (s *session) release() bool {
	var err error
	if len(s.held) > 0 {
		_, err = s.client.Write(s.held)
	}
	if s.held = s.held[:0]; cap(s.held) > 1<<16 {
		s.held = nil
	}
	return err == nil || s.saidGoodbye.Load()
}
