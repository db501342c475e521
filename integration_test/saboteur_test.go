package integration

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/chnative/chnative"
)

// A saboteur dials a client's connections, and breaks chosen INSERTs on them.
// Unlike a relay it tells those from other statements, and serves any number of hosts.
type saboteur struct {
	next atomic.Pointer[mishap]
	// size is how many bytes the latest INSERT sent.
	size atomic.Int64

	mu sync.Mutex
	// inserts counts them by address.
	inserts map[string]int
}

// A mishap befalls the next INSERT.
type mishap struct {
	// address is that of the only host that it applies to, unless it is empty.
	address string
	// cutAt is how many of the INSERT's bytes reach the server. If it is
	// negative, all do, and the reply is lost once the server has finished.
	cutAt int64
	// then, if set, runs before the client learns of it.
	then   func()
	struck atomic.Bool
}

func lostReply() *mishap { return &mishap{cutAt: -1} }

// sabotaged returns the same database through a new saboteur.
func (e *env) sabotaged(change func(*chnative.Config)) (*env, *saboteur) {
	s := new(saboteur)
	return e.with(e.T, func(c *chnative.Config) {
		c.Dial = s.dial
		change(c)
	}), s
}

func (s *saboteur) dial(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &sabotagedConn{TCPConn: socket.(*net.TCPConn), saboteur: s, address: address}, nil
}

// takeInserts returns the counts since the last call.
func (s *saboteur) takeInserts() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	inserts := s.inserts
	s.inserts = nil
	return inserts
}

func (s *saboteur) begin(address string) *mishap {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inserts == nil {
		s.inserts = map[string]int{}
	}
	s.inserts[address]++
	if m := s.next.Load(); m != nil && (m.address == "" || m.address == address) {
		return s.next.Swap(nil)
	}
	return nil
}

type sabotagedConn struct {
	*net.TCPConn
	saboteur *saboteur
	address  string

	mu        sync.Mutex
	inserting bool
	mishap    *mishap
	sent      int64
	lastRead  []byte
}

var errSabotaged = &net.OpError{Op: "sabotage", Err: syscall.ECONNRESET}

func (c *sabotagedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	if bytes.Contains(p, []byte("INSERT INTO")) {
		c.inserting = true
		c.sent = 0
		c.lastRead = nil
		c.mishap = c.saboteur.begin(c.address)
	}
	m, before := c.mishap, c.sent
	c.sent += int64(len(p))
	c.mu.Unlock()
	if m == nil || m.cutAt < before || m.cutAt >= before+int64(len(p)) {
		return c.TCPConn.Write(p)
	}
	// An orderly end, which the server may take for that of the rows.
	n, _ := c.TCPConn.Write(p[:m.cutAt-before])
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	return n, c.strike(m)
}

func (c *sabotagedConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if m := c.finish(p[:n]); m != nil && m.cutAt < 0 {
		return 0, c.strike(m)
	}
	return n, err
}

// finish returns the INSERT's mishap if its reply ends with these bytes.
func (c *sabotagedConn) finish(read []byte) *mishap {
	const end = "\x05\x09\x00" // EndOfStream, and the status of no tables
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastRead = append(c.lastRead, read...)
	c.lastRead = c.lastRead[max(len(c.lastRead)-len(end), 0):]
	if !c.inserting || string(c.lastRead) != end {
		return nil
	}
	m := c.mishap
	c.inserting = false
	c.mishap = nil
	c.saboteur.size.Store(c.sent)
	return m
}

func (c *sabotagedConn) strike(m *mishap) error {
	_ = c.Close()
	if m.then != nil {
		m.then()
	}
	m.struck.Store(true)
	return errSabotaged
}
