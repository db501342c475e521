//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// newProbe returns a function that tells, without blocking, whether an idle
// socket is still open and quiet. It returns nil if c cannot be asked.
func newProbe(c net.Conn) func() bool {
	system, ok := c.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return nil
	}
	var quiet bool
	var buffer [1]byte
	read := func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), buffer[:], syscall.MSG_PEEK) // Go's sockets never block
		quiet = errors.Is(err, syscall.EAGAIN)
	}
	return func() bool { return raw.Control(read) == nil && quiet }
}
