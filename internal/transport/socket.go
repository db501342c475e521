package transport

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A socket is a network connection whose timeouts measure silence.
type socket struct {
	raw     net.Conn
	stream  net.Conn // raw, or TLS over it
	timeout time.Duration

	sent, received atomic.Int64

	mu sync.Mutex
	// Moving a deadline costs a timer, so each is set a little late and kept for a while.
	readArmed, writeArmed time.Time
	// patient suspends the read timeout, while the server waits for the client.
	patient bool
}

func (s *socket) arm(armed *time.Time, set func(net.Conn, time.Time) error) {
	slack := s.timeout / 16
	if time.Since(*armed) > slack {
		*armed = time.Now()
		_ = set(s.raw, armed.Add(s.timeout).Add(slack)) // a closed socket fails the read or write itself
	}
}

func (s *socket) Read(p []byte) (int, error) {
	s.mu.Lock()
	if !s.patient {
		s.arm(&s.readArmed, net.Conn.SetReadDeadline)
	}
	s.mu.Unlock()
	n, err := s.stream.Read(p)
	s.received.Add(int64(n))
	return n, s.explain(err)
}

func (s *socket) Write(p []byte) (total int, err error) {
	const piece = 1 << 20 // so that a slow network is not taken for a silent one
	for total < len(p) && err == nil {
		s.arm(&s.writeArmed, net.Conn.SetWriteDeadline)
		var n int
		n, err = s.stream.Write(p[total:min(total+piece, len(p))])
		total += n
	}
	s.sent.Add(int64(total))
	return total, s.explain(err)
}

func (s *socket) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the server was silent for %v (read_timeout): %w", s.timeout, err)
	}
	return notEOF(err)
}

// setPatient also applies to a read that is waiting already.
func (s *socket) setPatient(patient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.patient, s.readArmed = patient, (time.Time{}); patient {
		_ = s.raw.SetReadDeadline(time.Time{}) // as in arm
	} else {
		s.arm(&s.readArmed, net.Conn.SetReadDeadline)
	}
}

// close interrupts any read or write. It bypasses TLS, whose goodbye could block.
func (s *socket) close() { _ = s.raw.Close() }
