package transport

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/compress"
	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

const (
	// explanationWait is how long a socket that failed a write gets to yield the exception behind that.
	explanationWait = 200 * time.Millisecond

	// maxUnwatched is the largest block that is sure to fit the socket's
	// buffers, and so may be written while nobody reads.
	maxUnwatched = 64 << 10
)

// An exchange is one statement and its reply, which is what queries and inserts share.
type exchange struct {
	conn    *Conn
	link    *link
	ctx     context.Context
	op      conn.Op
	sql     string
	id      string
	options Options
	effect  sqltext.Effect
	stamp   stamp

	stopWatching func() bool
	watched      bool // the socket has a watch
	span         *Span
	summary      conn.Summary
	rows         int64 // received or sent

	// sentBefore is the link's count of bytes sent when the exchange began.
	sentBefore int64
	// actsAfter is that count when the first byte that the server may act on
	// was buffered. It is negative if there is none.
	actsAfter int64
	// blocks counts those written since the last end of data.
	blocks   int
	listener *listener
	ahead    readAhead

	// written counts an insert's blocks. A listener may set the other three.
	written      int
	header       atomic.Pointer[native.Block]
	description  string
	acknowledged bool // the server has answered a block

	// These three are set under link.writeMu.
	cancelled, cancelDisabled bool
	giveUp                    *time.Timer

	over bool
	err  error
	// hostFailed says that the fault was the host's or the network's, and not the statement's.
	hostFailed bool
}

// start buffers the statement. If it fails, the exchange is over.
func (x *exchange) start(ctx context.Context, c *Conn, op conn.Op, sql string, effect sqltext.Effect, options *Options, want linkNeeds) error {
	settings, err := c.encodeSettings(options.Settings)
	if err == nil {
		err = c.followHiddenChanges(ctx, sql)
	}
	if err == nil {
		err = c.acquire(ctx, want)
	}
	if err != nil {
		return err
	}
	l := c.link
	*x = exchange{
		conn: c, link: l, ctx: ctx, op: op, sql: sql, id: options.QueryID, options: *options,
		effect: effect, stamp: c.stampFor(sql, options), sentBefore: l.sent.Load(), actsAfter: -1,
	}
	query, err := x.announce(settings)
	if err != nil {
		return x.end(err, true)
	}
	l.reader.Framed = x.needsFrames()
	l.writer.Framed = l.reader.Framed
	l.reader.BinaryTypes = c.isOn(settingBinaryOutput, sql, options.Settings)
	l.writer.BinaryTypes = c.isOn(settingBinaryInput, sql, options.Settings)
	if ctx.Done() != nil {
		x.stopWatching = context.AfterFunc(ctx, l.interrupt)
	}
	err = l.write(false, func(w *packet.Writer) error { return w.Query(&query) })
	for i := 0; i < len(options.External) && err == nil; i++ {
		err = x.sendExternal(options.External[i])
	}
	if err != nil {
		return x.end(err, false)
	}
	// The server waits for the end of the external tables, so nothing runs before that.
	if op == conn.OpQuery && x.effect.ChangesData() {
		x.actsAfter = l.sent.Load()
	}
	return x.endOfData()
}

// StrictTypes is the setting that, at 0, makes a server refuse a block whose types are not the table's.
const StrictTypes = "input_format_native_allow_types_conversion"

// needsFrames reports whether blocks go in compression frames. A server refuses
// a type in the middle of a block, and then looks for the next packet in what
// is left of it. Frames keep it from reading the rows' own bytes as packets.
func (x *exchange) needsFrames() bool {
	return x.conn.Compresses() || x.options.Defaults[StrictTypes] != nil
}

// Compresses reports whether blocks are sent compressed.
func (c *Conn) Compresses() bool { return c.dialer.config.Compression != compress.None }

// announce gives the statement its id, tells the observers, and returns the packet.
func (x *exchange) announce(settings []packet.Setting) (packet.Query, error) {
	c := x.conn
	l := x.link
	options := &x.options
	if x.id == "" {
		x.id = uuid.NewString()
	}
	settings, err := x.withDefaults(settings)
	query := packet.Query{
		SQL: x.sql, Tail: options.Tail, ID: x.id, QuotaKey: options.QuotaKey,
		Settings: settings, Parameters: options.Parameters,
	}
	if !c.private {
		x.span = c.dialer.Trace(x.ctx, conn.Event{Op: x.op, Host: l.host.address, SQL: x.sql, QueryID: x.id})
	}
	if x.span != nil {
		query.Trace = x.span.Parent
		x.span.BytesReceived = -l.received.Load()
	}
	if err == nil {
		err = l.writer.Check(&query)
	}
	if err == nil && options.OnQueryID != nil {
		options.OnQueryID(x.id)
	}
	return query, err
}

func (x *exchange) sendExternal(table ExternalTable) error {
	if table.Name == "" {
		return errors.New("an external table has no name")
	}
	for block, err := range table.Blocks {
		if err != nil {
			return fmt.Errorf("external table %s: %w", table.Name, abortCause{err})
		}
		if len(block.Fields) > 0 {
			if err := x.sendBlock(table.Name, block); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendBlock ends the exchange if it fails, or if the server has objected. The
// end of the block stays in the buffer, to share a write with what follows.
func (x *exchange) sendBlock(table string, block *native.Block) error {
	if err := x.beforeBlock(block); err != nil {
		return err
	}
	return x.write(false, func(w *packet.Writer) error { return w.Data(table, block) })
}

func (x *exchange) beforeBlock(block *native.Block) error {
	if x.blocks > 0 || x.awaitsHeader() && block.Size() > maxUnwatched {
		x.listen()
	}
	if err := x.checkListener(); err != nil {
		return err
	}
	x.blocks++
	return nil
}

// isDDL reports whether the statement is a write other than an INSERT.
func (x *exchange) isDDL() bool { return x.effect.ChangesData() && x.effect != sqltext.Inserts }

// awaitsHeader reports whether x is an insert whose header has not come.
func (x *exchange) awaitsHeader() bool { return x.op == conn.OpInsert && x.header.Load() == nil }

// endOfData buffers the end of the external tables, or of an insert's rows.
func (x *exchange) endOfData() error {
	x.blocks = 0
	return x.write(false, (*packet.Writer).EndOfData)
}

// flush sends what is buffered.
func (x *exchange) flush() error {
	return x.write(true, func(*packet.Writer) error { return nil })
}

// write ends the exchange if it fails.
func (x *exchange) write(flush bool, packets func(*packet.Writer) error) error {
	if err := x.link.write(flush, packets); err != nil {
		return x.writeFailed(err)
	}
	return nil
}

// writeFailed prefers the exception that a server sends before it hangs up.
func (x *exchange) writeFailed(err error) error {
	if x.sentAny() {
		giveUp := time.AfterFunc(explanationWait, x.link.close)
		defer giveUp.Stop()
		if p, _ := x.receivePastHeader(); p != nil && p.Kind == packet.KindException {
			return x.end(p.Exception, false)
		}
	}
	x.hostFailed = conn.Temporary(err)
	return x.end(fmt.Errorf("writing to the server: %w", err), false)
}

func (x *exchange) sentAny() bool { return x.link.sent.Load() > x.sentBefore }

// next returns the next packet that is not just information. If that is an
// exception, or if there is an error, the exchange is over.
func (x *exchange) next() (*packet.Packet, error) {
	p, err := x.receive()
	switch {
	case err != nil:
		x.hostFailed = conn.Temporary(err)
		return nil, x.end(err, false)
	case p.Kind == packet.KindException:
		return nil, x.endWithException(p.Exception)
	case p.Kind == packet.KindPong, p.Kind == packet.KindTablesStatus,
		p.Kind == packet.KindEndOfStream && !x.link.unconfirmed && x.link.reader.Buffered():
		return nil, x.end(errUnexpected(p), false)
	case p.Block != nil:
		x.stamp.apply(p.Block)
	}
	return p, nil
}
