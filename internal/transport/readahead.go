package transport

import (
	"runtime"
	"time"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/native"
)

const (
	// Reading ahead pays for waking a processor only if both it and the caller have this much to do.
	minAheadBytes = 256 << 10
	minAheadWork  = 200 * time.Microsecond

	// maxAheadBytes keeps huge blocks from being held two at a time.
	maxAheadBytes = 64 << 20
)

// A readAhead reads one packet of a large result while the caller works on the
// block before. It only reads: what the packet means is left to the caller's goroutine.
type readAhead struct {
	given time.Time     // when the caller got its last large block
	work  time.Duration // how long it kept that
	early chan arrival  // not nil while a packet is being read
}

type arrival struct {
	packet *packet.Packet
	err    error
}

// start is called as block goes to the caller.
func (a *readAhead) start(l *link, block *native.Block) {
	if size := block.Size(); size < minAheadBytes || size > maxAheadBytes {
		return
	}
	a.given = time.Now()
	if a.work < minAheadWork || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	early := make(chan arrival, 1)
	a.early = early
	l.reader.KeepBlock()
	l.suspendReadTimeout(true)
	go func() {
		packet, err := l.reader.Read()
		early <- arrival{packet, err}
	}()
}

// read returns the next packet, whether or not it was read ahead.
func (a *readAhead) read(l *link) (*packet.Packet, error) {
	if !a.given.IsZero() {
		a.work = time.Since(a.given)
		a.given = time.Time{}
	}
	if a.early == nil {
		return l.reader.Read()
	}
	l.suspendReadTimeout(false)
	got := <-a.early
	a.early = nil
	return got.packet, got.err
}

// stop waits for the goroutine, once the socket is closed.
func (a *readAhead) stop() {
	if a.early != nil {
		<-a.early
		a.early = nil
	}
}
