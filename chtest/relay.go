package chtest

import (
	"context"
	"io"
	"net"
	"sync"
)

// A relay passes connections on to a target, unless it is cut.
type relay struct {
	listener net.Listener
	target   string

	mu sync.Mutex
	// intact ends at a cut, and takes the open connections with it.
	intact context.Context
	cut    context.CancelFunc
}

func startRelay(target string) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, target: target}
	r.intact, r.cut = context.WithCancel(context.Background())
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(near)
		}
	}()
	return r, nil
}

//nolint:errcheck // any failure just ends the connection
func (r *relay) serve(near net.Conn) {
	defer near.Close()
	ctx, end := context.WithCancel(r.current())
	defer end()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", r.target)
	if err != nil {
		return
	}
	defer far.Close()
	pass := func(to, from net.Conn) {
		io.Copy(to, from)
		end()
	}
	go pass(near, far)
	go pass(far, near)
	<-ctx.Done()
}

func (r *relay) current() context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.intact
}

func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cut {
		r.cut()
	} else if r.intact.Err() != nil {
		r.intact, r.cut = context.WithCancel(context.Background())
	}
}

func (r *relay) close() error {
	r.setCut(true)
	return r.listener.Close()
}
