package app

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"time"
)

// Ports are taken below the range that systems hand out by themselves, so that
// no passing connection gets one while its app restarts.
const firstPort, lastPort = 20000, 32000

// A port is a TCP port set aside for one app. Holding the UDP port of the same
// number tells other instances and other runs to pick another.
type port struct {
	number int
	claim  net.PacketConn
}

func reservePort() (*port, error) {
	var err error
	for range 200 {
		p := &port{number: firstPort + rand.IntN(lastPort-firstPort)}
		if p.claim, err = net.ListenPacket("udp", p.addr()); err != nil {
			continue
		}
		if p.free() {
			return p, nil
		}
		p.release()
		err = fmt.Errorf("%s is taken", p.addr())
	}
	return nil, fmt.Errorf("find a free port for the app: %w", err)
}

func (p *port) addr() string { return fmt.Sprintf("127.0.0.1:%d", p.number) }

// urls has both loopback addresses, as "localhost" may mean either to the app.
func (p *port) urls() []string {
	return []string{"http://" + p.addr(), fmt.Sprintf("http://[::1]:%d", p.number)}
}

func (p *port) free() bool {
	// A process that we are forking would share a trial listener, and keep the port from the app.
	forking.Lock()
	defer forking.Unlock()
	l, err := net.Listen("tcp", p.addr())
	if err == nil {
		l.Close()
	}
	return err == nil
}

func (p *port) release() {
	if p != nil {
		p.claim.Close()
	}
}

// await polls until the port gives any HTTP status, and returns the URL that did.
func (p *port) await(ctx context.Context) (string, bool) {
	transport := &http.Transport{DisableKeepAlives: true}
	for began := time.Now(); ; {
		for _, url := range p.urls() {
			// Not the home page, which may be slow or use the database.
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, url+"/tillproof-ready", nil)
			if resp, err := transport.RoundTrip(req); err == nil {
				resp.Body.Close()
				return url, true
			}
		}
		select {
		case <-ctx.Done():
			return "", false
		case <-time.After(min(2*time.Millisecond+time.Since(began)/20, 100*time.Millisecond)):
		}
	}
}
