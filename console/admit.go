package console

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var sameOrigin http.CrossOriginProtection

// admit returns a request's access, or why it has none.
func (c *console) admit(r *http.Request) (Access, error) {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	loopback := local != nil && local.IP.IsLoopback()
	if loopback && !c.knownHost(r.Host) {
		return Denied, errors.New("console: this Host is neither localhost nor in Config.Hosts")
	}
	if sameOrigin.Check(r) != nil {
		return Denied, errors.New("console: a request from another site was refused")
	}
	if c.cfg.Authorize == nil {
		// Payloads hold personal data, so mounting the console must not publish it.
		if !loopback || r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") != "" {
			return Denied, errors.New("console: set Config.Authorize to serve other machines")
		}
		return Read, nil
	}
	if access := c.cfg.Authorize(r); access == Read || access == Write {
		return access, nil
	}
	return Denied, errors.New("console: not authorized")
}

func (c *console) knownHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() ||
		slices.ContainsFunc(c.cfg.Hosts, func(h string) bool { return strings.EqualFold(h, host) || strings.EqualFold(h, hostPort) })
}
