package pgproxy_test

import (
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tillproof/tillproof/internal/pgproxy"
	"github.com/tillproof/tillproof/internal/pgtemp"
)

func TestServerJudgesTheLogin(t *testing.T) {
	r := newRig(t, pass, pass)
	_, err := pgx.Connect(t.Context(), strings.Replace(r.URL(), "@", "x@", 1))
	wantCode(t, err, "28P01")
	_, err = pgx.Connect(t.Context(), r.URL()+"&dbname=absent")
	wantCode(t, err, "3D000")

	conn := connect(t, r.URL()+"&max_protocol_version=3.2&application_name=shop")
	if got := conn.PgConn().ParameterStatus("application_name"); got != "shop" {
		t.Errorf("application_name = %q", got)
	}
}

func TestEncryptionIsDeclined(t *testing.T) {
	u, err := url.Parse(newRig(t, pass, pass).URL())
	check(t, err)
	conn, err := net.Dial("tcp", u.Host)
	check(t, err)
	defer conn.Close()
	for _, request := range (messages{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}}) {
		encoded, _ := request.Encode(nil)
		_, err := conn.Write(encoded)
		check(t, err)
		if answer, _ := io.ReadAll(io.LimitReader(conn, 1)); string(answer) != "N" {
			t.Errorf("%T: answer %q", request, answer)
		}
	}
}

func TestChannelBindingTowardsTheServer(t *testing.T) {
	server, err := pgtemp.Start(t.Context(), pgtemp.Options{})
	check(t, err)
	defer server.Close()

	site := httptest.NewTLSServer(nil) // for its certificate
	site.Close()
	key, err := x509.MarshalPKCS8PrivateKey(site.TLS.Certificates[0].PrivateKey)
	check(t, err)
	admin := connect(t, server.URL())
	for name, block := range map[string]*pem.Block{
		"server.crt": {Type: "CERTIFICATE", Bytes: site.Certificate().Raw},
		"server.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		// The server writes the files, as it must own them.
		exec(t, admin, "select lo_from_bytea(1, $1)", pem.EncodeToMemory(block))
		exec(t, admin, "select lo_export(1, $1), lo_unlink(1)", name)
	}
	exec(t, admin, "copy (select where false) to program 'chmod 600 server.key'")
	exec(t, admin, "alter system set ssl = on")
	check(t, server.Restart(t.Context()))

	upstream := strings.Replace(server.URL(), "sslmode=disable", "sslmode=require&channel_binding=require", 1)
	proxy, err := pgproxy.Listen("127.0.0.1:0", upstream, pgproxy.Hooks{})
	check(t, err)
	defer proxy.Close()
	var encrypted bool
	check(t, connect(t, proxy.URL()).QueryRow(t.Context(), "select ssl from pg_stat_ssl where pid = pg_backend_pid()").Scan(&encrypted))
	if !encrypted {
		t.Error("the server side has no TLS")
	}
}
