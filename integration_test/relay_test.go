package integration

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chnative/chnative"
)

type direction int

const (
	toServer direction = iota
	toClient
)

func (d direction) String() string { return [...]string{"to the server", "to the client"}[d] }

type action int

const (
	cut       action = iota // close both sides
	reset                   // the same, with a TCP reset
	halfClose               // end this direction only, and swallow the rest of it
	flip                    // change one byte
	stall                   // stop reading
)

// A fault strikes once, when offset bytes have gone in its direction since it was set.
type fault struct {
	direction direction
	offset    int64
	action    action
	mask      byte
	struck    chan struct{}
}

// A relay forwards loopback connections to a server, and injects faults.
type relay struct {
	listener net.Listener
	server   string
	accepted atomic.Int64
	open     atomic.Int64 // connections that the client has not closed
	running  sync.WaitGroup

	mu     sync.Mutex
	fault  *fault
	counts [2]int64
	pairs  map[*pair]bool
}

type pair struct {
	client, server *net.TCPConn
	closed         chan struct{}
	once           sync.Once
}

func newRelay(t *testing.T, server string) *relay {
	r := &relay{listener: must(net.Listen("tcp", "127.0.0.1:0")), server: server, pairs: map[*pair]bool{}}
	r.running.Go(r.accept)
	t.Cleanup(r.close)
	return r
}

// relayed returns the same database through a new relay.
func (e *env) relayed(change func(*chnative.Config)) (*env, *relay) {
	r := newRelay(e.T, e.config.Hosts[0])
	return e.with(e.T, func(c *chnative.Config) {
		c.Hosts = []string{r.address()}
		change(c)
	}), r
}

func (r *relay) address() string { return r.listener.Addr().String() }

func (r *relay) close() {
	_ = r.listener.Close()
	r.cutAll()
	r.running.Wait()
}

func (r *relay) cutAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for p := range r.pairs {
		p.close()
	}
}

// set replaces the fault, which may be nil, and returns the bytes in each direction since the last call.
func (r *relay) set(f *fault) (counts [2]int64) {
	if f != nil {
		f.struck = make(chan struct{})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	counts = r.counts
	r.counts = [2]int64{}
	r.fault = f
	return counts
}

func (f *fault) hasStruck() bool {
	select {
	case <-f.struck:
		return true
	default:
		return false
	}
}

func (r *relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.accepted.Add(1)
		server, err := net.Dial("tcp", r.server)
		if err != nil {
			_ = client.Close()
			continue
		}
		p := &pair{client: client.(*net.TCPConn), server: server.(*net.TCPConn), closed: make(chan struct{})}
		r.mu.Lock()
		r.pairs[p] = true
		r.mu.Unlock()
		r.open.Add(1)
		r.running.Go(func() {
			var other sync.WaitGroup
			other.Go(func() { r.forward(p, toClient, p.client, p.server) })
			r.forward(p, toServer, p.server, p.client)
			other.Wait()
			r.open.Add(-1)
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.pairs, p)
		})
	}
}

func (p *pair) close() {
	p.once.Do(func() {
		_ = errors.Join(p.client.Close(), p.server.Close())
		close(p.closed)
	})
}

// meet counts n bytes, and returns the fault if it lies among them, and where.
func (r *relay) meet(d direction, n int) (*fault, int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.fault
	before := r.counts[d]
	r.counts[d] += int64(n)
	if f == nil || f.direction != d || f.offset >= r.counts[d] {
		return nil, 0
	}
	r.fault = nil
	close(f.struck)
	return f, int(f.offset - before)
}

func (r *relay) forward(p *pair, d direction, to, from *net.TCPConn) {
	defer p.close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		f, at := r.meet(d, n)
		if f != nil && f.action == flip {
			buffer[at] ^= f.mask
			f = nil
		} else if f != nil {
			n = at
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
		if f == nil {
			continue
		}
		switch f.action {
		case reset:
			_ = errors.Join(to.SetLinger(0), from.SetLinger(0))
		case halfClose:
			_ = to.CloseWrite()
			_, _ = io.Copy(io.Discard, from)
		case stall:
			<-p.closed
		}
		return
	}
}
