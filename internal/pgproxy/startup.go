package pgproxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A backend is a logged-in server connection whose bytes are now ours.
type backend struct {
	*pgconn.HijackedConn
	cancelQuery func(context.Context) error
}

// startUp logs the client in. It returns nil when the connection is done with.
func (p *Proxy) startUp(ctx context.Context, client net.Conn) *backend {
	// One byte at a time, so that nothing meant for the session is swallowed.
	in := pgproto3.NewBackend(byteReader{client}, client)
	in.SetMaxBodyLen(1 << 16)
	for {
		first, err := in.ReceiveStartupMessage()
		if err != nil {
			return nil
		}
		switch first := first.(type) {
		case *pgproto3.StartupMessage:
			b, err := p.logIn(ctx, in, first)
			if err != nil {
				_, _ = client.Write(encode(refusal(err)))
			}
			return b
		case *pgproto3.CancelRequest:
			p.mu.Lock()
			b := p.backends[first.ProcessID]
			p.mu.Unlock()
			if b != nil && bytes.Equal(b.SecretKey, first.SecretKey) {
				_ = b.cancelQuery(ctx) // The protocol has no answer to a cancel.
			}
			return nil
		default: // TLS or GSS encryption
			_, _ = client.Write([]byte{'N'})
		}
	}
}

// logIn asks the client for its password and lets the server judge it. SCRAM
// cannot be relayed, since over TLS it is bound to the channel.
func (p *Proxy) logIn(ctx context.Context, in *pgproto3.Backend, hello *pgproto3.StartupMessage) (*backend, error) {
	config := p.upstream.Copy()
	config.Database = ""
	var extensions []string
	for name, value := range hello.Parameters {
		switch {
		case name == "user":
			config.User = value
		case name == "database":
			config.Database = value
		case name == "replication" && value != "false" && value != "off" && value != "no" && value != "0":
			return nil, errors.New("replication connections are not supported")
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			config.RuntimeParams[name] = value
		}
	}
	if hello.ProtocolVersion != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		in.Send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	ask := config.Password != "" || config.User != p.upstream.User
	if ask {
		in.Send(&pgproto3.AuthenticationCleartextPassword{})
	}
	if err := in.Flush(); err != nil {
		return nil, err
	}
	if ask {
		answer, err := in.Receive()
		password, ok := answer.(*pgproto3.PasswordMessage)
		if !ok {
			return nil, errors.Join(errors.New("expected a password"), err)
		}
		config.Password = password.Password
	}

	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := conn.SyncConn(ctx); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	hijacked, err := conn.Hijack()
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return &backend{hijacked, conn.CancelRequest}, nil
}

// greeting repeats what the server said when it let us in.
func (b *backend) greeting() []byte {
	out := encode(&pgproto3.AuthenticationOk{})
	for name, value := range b.ParameterStatuses {
		out = append(out, encode(&pgproto3.ParameterStatus{Name: name, Value: value})...)
	}
	key := b.SecretKey
	if len(key) == 0 { // Some poolers give none.
		key = binary.BigEndian.AppendUint32(nil, 0)
	}
	out = append(out, encode(&pgproto3.BackendKeyData{ProcessID: b.PID, SecretKey: key})...)
	return append(out, encode(&pgproto3.ReadyForQuery{TxStatus: b.TxStatus})...)
}

// refusal passes on the server's own error, if it got as far as giving one.
func refusal(err error) *pgproto3.ErrorResponse {
	out := &pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: "08006", Message: "tillproof proxy: " + err.Error()}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		out.Code, out.Message, out.Detail, out.Hint = e.Code, e.Message, e.Detail, e.Hint
	}
	return out
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
