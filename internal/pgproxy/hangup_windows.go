package pgproxy

import "net"

// hungUp leaves it to the reading goroutine: a peek would block on Windows.
func hungUp(net.Conn) bool { return false }
