// Package pgproxy stands between an app and PostgreSQL, shows each round trip
// to hooks, and lets them hold it or make it fail.
//
// The server sees one request of a connection at a time, even when the client
// pipelines, so the transaction state before and after each is known exactly.
package pgproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Hooks see every Trip. A hook holds by blocking, and only that connection
// waits. The hooks of one connection never overlap. Any may be nil.
type Hooks struct {
	// Before runs ahead of forwarding.
	Before func(*Trip) Fault
	// After runs once for each Before, with the same Trip, when the reply is
	// whole and the client has none of it. There are two exceptions: the
	// server's call for COPY data, and the start of a reply above maxHeld.
	After func(*Trip) Fault
	// Closed follows a connection's last After.
	Closed func(pid uint32)
}

// A Trip is all that a client sends until it waits for the server, if that
// executes something, and the reply.
type Trip struct {
	PID uint32
	// SQL has the text of each statement, also of prepared ones. A Sync that
	// comes alone and ends an implicit transaction is shown as COMMIT.
	SQL    []string
	Params [][]byte // bound values as sent; by After, also the start of any COPY data
	InTx   bool     // a transaction was open before

	// The rest is set for After.
	Rows      [][]byte // column values, up to maxShown bytes
	Tags      []string
	Err       string // SQLSTATE and message
	StillInTx bool
	Committed bool // it committed an explicit or implicit transaction
	Lost      bool // the connection died before the reply was whole
}

type Fault int

const (
	NoFault Fault = iota
	// Cut closes both sides. From Before, the server never gets the request;
	// from After, the client never gets the reply.
	Cut
	// Raise, from Before, has the server raise an error in place of the statement.
	Raise
)

type Proxy struct {
	upstream *pgconn.Config
	hooks    Hooks
	listener net.Listener
	ctx      context.Context
	cancel   context.CancelFunc

	mu       sync.Mutex
	backends map[uint32]*backend
}

// Listen serves the database at upstreamURL on addr.
func Listen(addr, upstreamURL string, h Hooks) (*Proxy, error) {
	upstream, err := pgconn.ParseConfig(upstreamURL)
	if err != nil {
		return nil, err
	}
	upstream.MinProtocolVersion, upstream.MaxProtocolVersion = "3.0", "3.0"
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("listen for the app: %w", err)
	}
	pass := func(*Trip) Fault { return NoFault }
	if h.Before == nil {
		h.Before = pass
	}
	if h.After == nil {
		h.After = pass
	}
	p := &Proxy{upstream: upstream, hooks: h, listener: listener, backends: map[uint32]*backend{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	go p.accept()
	return p, nil
}

// URL is the app's way in: the upstream's user, password and database, without TLS.
func (p *Proxy) URL() string {
	u := url.URL{
		Scheme:   "postgresql", // SQLAlchemy does not take the short form.
		User:     url.User(p.upstream.User),
		Host:     p.listener.Addr().String(),
		Path:     "/" + p.upstream.Database,
		RawQuery: "sslmode=disable",
	}
	if p.upstream.Password != "" {
		u.User = url.UserPassword(p.upstream.User, p.upstream.Password)
	}
	return u.String()
}

// PIDs lists the server processes of the open connections.
func (p *Proxy) PIDs() []uint32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.backends))
}

// Close cuts every connection. It does not wait for hooks that still hold.
func (p *Proxy) Close() {
	p.cancel()
	p.listener.Close()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		switch {
		case err == nil:
			go p.serve(client)
		case errors.Is(err, net.ErrClosed):
			return
		default: // Out of descriptors, for now.
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func (p *Proxy) serve(client net.Conn) {
	ctx, cut := context.WithCancel(p.ctx)
	defer cut()
	context.AfterFunc(ctx, func() { client.Close() })

	b := p.startUp(ctx, client)
	if b == nil {
		return
	}
	context.AfterFunc(ctx, func() { b.Conn.Close() })
	p.mu.Lock()
	p.backends[b.PID] = b
	p.mu.Unlock()

	if _, err := client.Write(b.greeting()); err == nil {
		newSession(ctx, cut, client, b.Conn, b.PID, p.hooks).run()
	}
	cut()

	p.mu.Lock()
	delete(p.backends, b.PID)
	p.mu.Unlock()
	if p.hooks.Closed != nil {
		p.hooks.Closed(b.PID)
	}
}
