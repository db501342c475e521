package integration

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chnative/chnative"
)

// A tripCounter is a relay that counts how often a client has to wait for the
// server. A new connection counts one, and so does each run of bytes from the
// client that the server answers.
//
// Answers are held back until the client has stopped sending, so that a client
// that writes on without waiting is not charged for them. A stalled test process
// can thus make a count too high, but nothing makes it too low.
type tripCounter struct {
	listener net.Listener
	server   string
	count    atomic.Int64
	running  sync.WaitGroup
}

// sendingPause is how long a client must be quiet to be taken as waiting.
const sendingPause = 15 * time.Millisecond

func newTripCounter(t *testing.T, server string) *tripCounter {
	c := &tripCounter{listener: must(net.Listen("tcp", "127.0.0.1:0")), server: server}
	c.running.Go(func() {
		for {
			client, err := c.listener.Accept()
			if err != nil {
				return
			}
			c.count.Add(1)
			c.running.Go(func() { c.relay(client) })
		}
	})
	t.Cleanup(func() {
		_ = c.listener.Close()
		c.running.Wait()
	})
	return c
}

// counted returns the same database through a new tripCounter. Both APIs are connected already.
func (e *env) counted(change func(*chnative.Config)) (*env, *tripCounter) {
	c := newTripCounter(e.T, e.config.Hosts[0])
	through := e.with(e.T, func(config *chnative.Config) {
		config.Hosts = []string{c.listener.Addr().String()}
		change(config)
	})
	check(e, through.db.PingContext(through.ctx))
	return through, c
}

// during returns the round trips of one call of f.
func (c *tripCounter) during(f func()) int {
	before := c.count.Load()
	f()
	return int(c.count.Load() - before)
}

// takes checks that f needs exactly want round trips. It calls f again, a few
// times, while the count is higher; so a first call may also warm a cache.
func (c *tripCounter) takes(t testing.TB, want int, what string, f func()) {
	t.Helper()
	got := c.during(f)
	for attempt := 1; attempt < 5 && got > want; attempt++ {
		got = c.during(f)
	}
	if got != want {
		t.Errorf("%s took %d round trips, want %d", what, got, want)
	}
}

func (c *tripCounter) relay(client net.Conn) {
	server, err := net.Dial("tcp", c.server)
	if err != nil {
		_ = client.Close()
		return
	}
	// asked is when the client last sent something that has had no answer, or nil.
	var asked atomic.Pointer[time.Time]
	c.running.Go(func() {
		forwardAfter(server, client, func() { asked.Store(new(time.Now())) })
		_ = errors.Join(client.Close(), server.Close())
	})
	forwardAfter(client, server, func() {
		for last := asked.Load(); last != nil; last = asked.Load() {
			time.Sleep(sendingPause - time.Since(*last))
			if asked.CompareAndSwap(last, nil) {
				c.count.Add(1)
			}
		}
	})
	_ = errors.Join(client.Close(), server.Close())
}

// forwardAfter copies a stream, and calls before ahead of each write. It reads
// on if a write fails, so that the other direction can still be delivered.
func forwardAfter(to, from net.Conn, before func()) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		before()
		_, _ = to.Write(buffer[:n])
	}
}
