package transport

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// A listener reads while the exchange writes. The server may answer every block,
// and both sides would block for ever if nobody read those answers.
type listener struct {
	// header is closed once an insert's header has come, and done once another packet has.
	header, done chan struct{}
	packet       *packet.Packet
	err          error

	mu        sync.Mutex
	callbacks []func() // for the caller's goroutine
}

// listen starts a listener, unless there is one.
func (x *exchange) listen() {
	if x.listener != nil {
		return
	}
	l := &listener{header: make(chan struct{}), done: make(chan struct{})}
	x.listener = l
	x.link.suspendReadTimeout(true)
	go func() {
		defer close(l.done)
		l.packet, l.err = x.read(l)
		if l.err == nil && x.noteHeader(l.packet) {
			close(l.header)
			l.packet, l.err = x.read(l)
		}
		if l.err != nil {
			x.link.close()
		}
	}()
}

// noteHeader keeps p if it is an insert's header, and reports whether it is.
func (x *exchange) noteHeader(p *packet.Packet) bool {
	if !x.awaitsHeader() || p.Kind != packet.KindData || len(p.Block.Fields) == 0 {
		return false
	}
	x.stamp.apply(p.Block)
	l := x.link
	if l.header == nil || !schema.Same(l.header, p.Block) || !schema.SameContext(l.header, p.Block) {
		l.header = p.Block.Header()
	}
	x.header.Store(l.header)
	return true
}

func (l *listener) runCallbacks() {
	l.mu.Lock()
	callbacks := l.callbacks
	l.callbacks = nil
	l.mu.Unlock()
	for _, callback := range callbacks {
		callback()
	}
}

// stopListener waits for the listener, once the socket is closed.
func (x *exchange) stopListener() {
	if x.listener != nil {
		<-x.listener.done
		x.listener = nil
	}
}

// checkListener ends the exchange if the server has spoken out of turn.
func (x *exchange) checkListener() error {
	l := x.listener
	if l == nil {
		return nil
	}
	select {
	case <-l.done:
	default:
		l.runCallbacks()
		return nil
	}
	p, err := x.next()
	if err == nil {
		err = x.end(errUnexpected(p), false)
	}
	return err
}

// receive returns the next packet that is not just information.
func (x *exchange) receive() (*packet.Packet, error) {
	l := x.listener
	if l == nil {
		return x.read(nil)
	}
	x.link.suspendReadTimeout(false)
	<-l.done
	x.listener = nil
	l.runCallbacks()
	return l.packet, l.err
}

// receivePastHeader is receive, but it takes an insert's header for information too.
func (x *exchange) receivePastHeader() (*packet.Packet, error) {
	p, err := x.receive()
	if err == nil && x.noteHeader(p) {
		return x.receive()
	}
	return p, err
}

// read takes note of informational packets until another comes. In the
// background it leaves callbacks with l, and otherwise it runs them.
func (x *exchange) read(l *listener) (*packet.Packet, error) {
	for {
		p, err := x.ahead.read(x.link)
		if err != nil {
			return nil, err
		}
		if (p.Kind == packet.KindLog || p.Kind == packet.KindProfileEvents) && p.Block.Column("host_name") == nil && p.Block.Rows() > 0 {
			return nil, errUnexpected(p) // rows of the result, under a damaged packet type
		}
		switch p.Kind {
		case packet.KindProgress:
			addProgress(&x.summary.Progress, p.Progress)
			notify(l, x.options.OnProgress, x.summary.Progress)
		case packet.KindProfileInfo:
			x.summary.ProfileInfo = p.Profile
		case packet.KindLog:
			x.noteLogs(l, p.Block)
		case packet.KindProfileEvents:
			x.acknowledged = !x.awaitsHeader()
			x.noteProfileEvents(l, p.Block)
		case packet.KindPong:
			if x.op != conn.OpInsert { // an insert pings while it pauses
				return p, nil
			}
		case packet.KindTableColumns:
			x.description = p.Text
		case packet.KindTimezoneUpdate:
			if p.Text != "" && l == nil {
				x.stamp.zone = p.Text
			}
		default:
			return p, nil
		}
	}
}

func notify[T any](l *listener, callback func(T), value T) {
	switch {
	case callback == nil:
	case l == nil:
		callback(value)
	default:
		l.mu.Lock()
		defer l.mu.Unlock()
		l.callbacks = append(l.callbacks, func() { callback(value) })
	}
}

func addProgress(total *proto.Progress, p proto.Progress) {
	total.ReadRows += p.ReadRows
	total.ReadBytes += p.ReadBytes
	total.TotalRows += p.TotalRows
	total.TotalBytes += p.TotalBytes
	total.WrittenRows += p.WrittenRows
	total.WrittenBytes += p.WrittenBytes
	total.Elapsed += p.Elapsed
}

func (x *exchange) noteLogs(l *listener, b *native.Block) {
	logger := x.conn.dialer.config.Logger
	for row := 0; row < b.Rows() && (logger != nil || x.options.OnLog != nil); row++ {
		r := record{b, row}
		line := conn.Log{
			Time:     time.Unix(r.number("event_time"), r.number("event_time_microseconds")*1000),
			Priority: int(r.number("priority")),
			Host:     string(r.text("host_name")),
			QueryID:  string(r.text("query_id")),
			Source:   string(r.text("source")),
			ThreadID: uint64(r.number("thread_id")),
			Text:     string(r.text("text")),
		}
		notify(l, x.options.OnLog, line)
		if logger != nil {
			logServerLine(x.ctx, logger, line)
		}
	}
}

func (x *exchange) noteProfileEvents(l *listener, b *native.Block) {
	const gauge = 2
	if x.options.OnProfileEvent == nil {
		return
	}
	for row := range b.Rows() {
		r := record{b, row}
		notify(l, x.options.OnProfileEvent, conn.ProfileEvent{
			Time:     time.Unix(r.number("current_time"), 0),
			Host:     string(r.text("host_name")),
			ThreadID: uint64(r.number("thread_id")),
			Name:     string(r.text("name")),
			Value:    r.number("value"),
			Gauge:    r.number("type") == gauge,
		})
	}
}

// A record is a row of one of the server's own blocks, whose columns vary with
// its version. What is missing reads as zero.
type record struct {
	block *native.Block
	row   int
}

func (r record) text(column string) []byte {
	if c, ok := r.block.Column(column).(*native.StringColumn); ok {
		return c.At(r.row)
	}
	return nil
}

func (r record) number(column string) int64 {
	var cell [8]byte
	if c, ok := r.block.Column(column).(*native.FixedColumn); ok {
		copy(cell[:], c.At(r.row))
	}
	return int64(binary.LittleEndian.Uint64(cell[:]))
}
