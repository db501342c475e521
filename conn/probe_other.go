//go:build !unix

package conn

import "net"

func newProbe(net.Conn) func() bool { return nil }
