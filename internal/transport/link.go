package transport

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/native"
)

// A link is a socket that has logged in.
type link struct {
	socket
	host   *host
	server *packet.ServerHello
	// profile has the values that the user's profile gives to the watched settings.
	profile map[string]string
	probe   func() bool

	born, lastUsed time.Time
	loginTime      time.Duration
	// unconfirmed says that the answer to askIdle is yet to be read.
	unconfirmed bool

	// header is that of the last insert, which the next one shares if it can.
	header *native.Block

	reader *packet.Reader
	// writeMu guards writer, which a cancellation uses from another goroutine.
	writeMu sync.Mutex
	writer  *packet.Writer
}

// write runs packets on the writer, and then sends what is buffered if flush is set.
func (l *link) write(flush bool, packets func(*packet.Writer) error) error {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if err := packets(l.writer); err != nil || !flush {
		return err
	}
	return l.writer.Flush()
}

// within runs request, and closes the socket if ctx ends first.
func (l *link) within(ctx context.Context, request func(*link) error) error {
	stop := context.AfterFunc(ctx, l.close)
	err := request(l)
	if !stop() {
		return contextError(ctx)
	}
	return err
}

// expect reads a packet, which must be of that kind.
func (l *link) expect(kind packet.Kind) (*packet.Packet, error) {
	p, err := l.reader.Read()
	for err == nil && p.Kind == packet.KindPong && kind != packet.KindPong {
		p, err = l.reader.Read() // an insert's ping has crossed its exception
	}
	switch {
	case err != nil:
		return nil, err
	case p.Kind == packet.KindException:
		return nil, p.Exception
	case p.Kind != kind:
		return nil, errUnexpected(p)
	}
	return p, nil
}

func errUnexpected(p *packet.Packet) error {
	return fmt.Errorf("protocol error: unexpected packet of type %d from the server", p.Kind)
}

func (l *link) ping() error {
	err := l.write(true, func(w *packet.Writer) error {
		w.Ping()
		return nil
	})
	if err == nil {
		_, err = l.expect(packet.KindPong)
	}
	return err
}

// askIdle sends what is buffered, and then a request whose answer proves that
// the server has read all before it and is ready for a statement. It does not
// wait, so the request costs no round trip of its own.
func (l *link) askIdle() error {
	l.unconfirmed = true
	return l.write(true, func(w *packet.Writer) error {
		w.AskIdle()
		return nil
	})
}

// answerUnderWay reports whether awaitIdle would have to wait. An answer that
// has arrived may be old, so then the socket needs its usual check too.
func (l *link) answerUnderWay() bool {
	if l.reader.Buffered() {
		return false
	}
	if l.probe != nil {
		return l.probe()
	}
	return time.Since(l.lastUsed) <= trustedIdle
}

// awaitIdle reads the answer to askIdle.
func (l *link) awaitIdle() error {
	_, err := l.expect(packet.IdleAnswer(l.writer.Revision))
	l.unconfirmed = false
	return err
}

// markIdle readies l for idling. It returns false if the server has sent too much.
func (l *link) markIdle() bool {
	l.lastUsed = time.Now()
	l.writer.Release()
	if l.reader.Buffered() {
		return l.unconfirmed
	}
	l.reader.Release()
	return true
}

// cancelWriteWait is how long a socket that is about to be closed gets to take a Cancel.
const cancelWriteWait = 10 * time.Millisecond

// interrupt stops the query on the server, and any read or write here.
func (l *link) interrupt() {
	if l.writeMu.TryLock() {
		giveUp := time.AfterFunc(cancelWriteWait, l.close)
		// What is still buffered must not go out now. If that cuts a packet
		// short, the Cancel could complete it, so then there is none.
		if !l.writer.Discard() {
			l.writer.Cancel()
			_ = l.writer.Flush() // closing the socket stops the query too, only later
		}
		giveUp.Stop()
		l.close()
		l.writeMu.Unlock()
		return
	}
	l.close()
}
