package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A socket is a network connection whose timeouts measure silence.
type socket struct {
	raw                   net.Conn
	stream                io.ReadWriter // raw, or TLS over it
	timeout, writeTimeout time.Duration
	// detach undoes closeWhenDone.
	detach func() bool

	sent, received atomic.Int64
	writeArmed     time.Time

	mu        sync.Mutex // guards the rest
	readArmed time.Time
	// noReadTimeout is set while the server waits for the client.
	noReadTimeout bool
	watch         watch
}

// A watch takes the place of the read timeout.
type watch struct {
	interval time.Duration
	// onSilence is called after each interval without a byte, with the length
	// of the silence so far. The read goes on unless it returns an error.
	onSilence func(time.Duration) error
}

// arm moves a deadline. That costs a timer, so each is set a little late and kept for a while.
func (s *socket) arm(armed *time.Time, timeout time.Duration, set func(net.Conn, time.Time) error) {
	slack := timeout / 16
	if time.Since(*armed) > slack {
		*armed = time.Now()
		_ = set(s.raw, armed.Add(timeout).Add(slack)) // a closed socket fails the read or write itself
	}
}

// armRead needs mu.
func (s *socket) armRead() {
	switch {
	case s.noReadTimeout:
	case s.watch.onSilence != nil:
		s.arm(&s.readArmed, s.watch.interval, net.Conn.SetReadDeadline)
	default:
		s.arm(&s.readArmed, s.timeout, net.Conn.SetReadDeadline)
	}
}

// lastLook is how long a read still waits once a watch has given up, since bytes may have come while it looked.
const lastLook = 20 * time.Millisecond

func (s *socket) Read(p []byte) (int, error) {
	var silence time.Duration
	for {
		s.mu.Lock()
		s.armRead()
		s.mu.Unlock()
		n, err := s.read(p)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, s.explain(err)
		}
		s.mu.Lock()
		w := s.watch
		s.readArmed = time.Time{}
		s.mu.Unlock()
		if w.onSilence == nil {
			return 0, s.explain(err)
		}
		silence += w.interval
		if verdict := w.onSilence(silence); verdict != nil {
			_ = s.raw.SetReadDeadline(time.Now().Add(lastLook)) // as in arm
			if n, _ := s.read(p); n > 0 {
				return n, nil
			}
			return 0, verdict
		}
	}
}

func (s *socket) read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	s.received.Add(int64(n))
	return n, err
}

func (s *socket) Write(p []byte) (total int, err error) {
	const piece = 1 << 20 // so that a slow network is not taken for a silent one
	for total < len(p) && err == nil {
		s.arm(&s.writeArmed, s.writeTimeout, net.Conn.SetWriteDeadline)
		var n int
		n, err = s.stream.Write(p[total:min(total+piece, len(p))])
		total += n
	}
	s.sent.Add(int64(total))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server did not read for %v (write_timeout, or else read_timeout): %w", s.writeTimeout, err)
	}
	return total, notEOF(err)
}

func (s *socket) explain(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the server was silent for %v (read_timeout): %w", s.timeout, err)
	}
	return notEOF(err)
}

// suspendReadTimeout also applies to a read that is waiting already.
func (s *socket) suspendReadTimeout(suspended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noReadTimeout = suspended
	s.readArmed = time.Time{}
	if suspended {
		_ = s.raw.SetReadDeadline(time.Time{}) // as in arm
	}
	s.armRead()
}

// setWatch applies from the next read. The zero watch restores the read timeout.
func (s *socket) setWatch(w watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch = w
	s.readArmed = time.Time{}
}

func (s *socket) closeWhenDone(ctx context.Context) {
	s.detach = context.AfterFunc(ctx, func() { _ = s.raw.Close() })
}

// close interrupts any read or write. It bypasses TLS, whose goodbye could block.
func (s *socket) close() {
	s.detach()
	_ = s.raw.Close()
}
