//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// A replayer is another process between one connection and the server. Once it
// has recorded a query, it answers each request of that length with the same
// bytes. It knows nothing of the protocol, so it serves every driver alike.
type replayer struct {
	address  string
	process  *exec.Cmd
	commands io.WriteCloser
	replies  *bufio.Reader
}

func startReplayer(server string) *replayer {
	r := &replayer{process: exec.Command(must(os.Executable()), "-replay", server)}
	r.commands, r.replies = must(r.process.StdinPipe()), bufio.NewReader(must(r.process.StdoutPipe()))
	check(r.process.Start())
	r.address = strings.TrimSpace(must(r.replies.ReadString('\n')))
	return r
}

func (r *replayer) record(run func() uint64) {
	step := func() {
		must(fmt.Fprintln(r.commands))
		must(r.replies.ReadString('\n'))
	}
	step()
	run()
	step()
}

func (r *replayer) stop() {
	check(r.commands.Close())
	check(r.process.Wait())
}

// A tape is the replaying process's state. Each line of input advances its phase.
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

func serveReplay(server string) {
	listener, t := must(net.Listen("tcp", "127.0.0.1:0")), new(tape)
	fmt.Println(listener.Addr())
	go func() {
		client, upstream := must(listener.Accept()), must(net.Dial("tcp", server))
		go t.relayReplies(client, upstream)
		t.serveRequests(client, upstream)
	}()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println() {
		t.mu.Lock()
		t.phase++
		t.mu.Unlock()
	}
}

func (t *tape) relayReplies(client, upstream net.Conn) {
	for buffer := make([]byte, 1<<20); ; {
		n, err := upstream.Read(buffer)
		if err != nil {
			return
		}
		if t.mu.Lock(); t.phase == recording {
			t.reply.Write(buffer[:n])
		}
		t.mu.Unlock()
		must(client.Write(buffer[:n]))
	}
}

func (t *tape) serveRequests(client, upstream net.Conn) {
	for buffer, received := make([]byte, 1<<16), 0; ; {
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
			must(upstream.Write(buffer[:n]))
		} else if received += n; received >= t.requested {
			received = 0
			must(client.Write(t.reply.Bytes()))
		}
	}
}
