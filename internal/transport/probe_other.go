//go:build !unix

package transport

import "net"

func newProbe(net.Conn) func() bool { return nil }
