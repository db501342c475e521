//go:build unix

package main

import (
	"bytes"
	"net"
	"sync"
)

// A tape records one query of one connection, and then answers each request of
// that length with the same bytes. That stands for a server which is never the
// slower end. It knows nothing of the protocol, so it serves every driver alike.
type tape struct {
	mu        sync.Mutex
	phase     int
	requested int
	reply     bytes.Buffer
}

const (
	forwarding = iota
	recording
	replaying
)

func (t *tape) advance() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.phase++
}

func (t *tape) serve(client, server net.Conn) {
	go t.forwardReplies(client, server)
	buffer := make([]byte, 1<<16)
	for received := 0; ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		phase := t.phase
		if phase == recording {
			t.requested += n
		}
		t.mu.Unlock()
		if phase != replaying {
			must(server.Write(buffer[:n]))
			continue
		}
		received += n
		if received >= t.requested {
			received = 0
			must(client.Write(t.reply.Bytes()))
		}
	}
}

func (t *tape) forwardReplies(client, server net.Conn) {
	buffer := make([]byte, 1<<20)
	for {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		if t.phase == recording {
			t.reply.Write(buffer[:n])
		}
		t.mu.Unlock()
		must(client.Write(buffer[:n]))
	}
}
