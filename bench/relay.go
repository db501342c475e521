//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A relay stands between the client and the server. It is this program in
// another process, so that its CPU is not counted as the client's.
type relay struct {
	address  string
	process  *exec.Cmd
	commands io.WriteCloser
	replies  *bufio.Reader
}

const relayCommand = "relay"

func startRelay(l link, server string) *relay {
	r := &relay{process: exec.Command(must(os.Executable()), relayCommand, l.name, server)}
	r.process.Stderr = os.Stderr
	r.commands = must(r.process.StdinPipe())
	r.replies = bufio.NewReader(must(r.process.StdoutPipe()))
	check(r.process.Start())
	r.address = strings.TrimSpace(must(r.replies.ReadString('\n')))
	return r
}

// record has a replaying relay learn the reply to run's query.
func (r *relay) record(run func() uint64) {
	advance := func() {
		must(fmt.Fprintln(r.commands))
		must(r.replies.ReadString('\n'))
	}
	run() // a connection's first query may differ from the later ones
	advance()
	run()
	advance()
}

func (r *relay) stop() {
	check(r.commands.Close())
	check(r.process.Wait())
}

// serveRelay acts as the relay until standard input ends, if the arguments ask for that.
func serveRelay(args []string) bool {
	if len(args) != 3 || args[0] != relayCommand {
		return false
	}
	l := links[slices.IndexFunc(links, func(l link) bool { return l.name == args[1] })]
	t := new(tape)
	serve := t.serve
	if l != replay {
		serve = newCable(l).serve
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	go func() {
		for {
			client := must(listener.Accept())
			go serve(client, must(net.Dial("tcp", args[2])))
		}
	}()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		t.advance()
		fmt.Println()
	}
	return true
}
