package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

const (
	// cancelWait is how long the server gets to end a cancelled reply, before
	// the socket is closed instead. A session is worth a longer wait.
	cancelWait        = 20 * time.Millisecond
	sessionCancelWait = 3 * time.Second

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
	op      Op
	sql     string
	id      string
	options Options
	effect  sqltext.Effect
	stamp   stamp

	stopWatching func() bool
	watched      bool // the socket has a watch
	span         *Span
	summary      Summary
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
	cancelled, settled bool
	giveUp             *time.Timer

	over bool
	err  error
	// hostFailed says that the fault was the host's or the network's, and not the statement's.
	hostFailed bool
}

// start buffers the statement. If it fails, the exchange is over.
func (x *exchange) start(ctx context.Context, c *Conn, op Op, sql string, options *Options, want claim) error {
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
		effect: sqltext.EffectOf(sql), stamp: c.stampFor(sql, options), sentBefore: l.sent.Load(), actsAfter: -1,
	}
	query, err := x.announce(settings)
	if err != nil {
		return x.end(err, true)
	}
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
	if op == OpQuery && x.effect.ChangesData() {
		x.actsAfter = l.sent.Load()
	}
	return x.endOfData()
}

// announce gives the statement its id, tells the observers, and returns the packet.
func (x *exchange) announce(settings []packet.Setting) (packet.Query, error) {
	c, l, options := x.conn, x.link, &x.options
	if x.id == "" {
		x.id = uuid.NewString()
	}
	settings, err := x.withDefaults(settings)
	query := packet.Query{
		SQL: x.sql, Tail: options.Tail, ID: x.id, QuotaKey: options.QuotaKey,
		Settings: settings, Parameters: options.Parameters,
	}
	if !c.private {
		x.span = c.dialer.Trace(x.ctx, Event{Op: x.op, Host: l.host.address, SQL: x.sql, QueryID: x.id})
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
func (x *exchange) awaitsHeader() bool { return x.op == OpInsert && x.header.Load() == nil }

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
	x.hostFailed = Temporary(err)
	return x.end(fmt.Errorf("writing to the server: %w", err), false)
}

func (x *exchange) sentAny() bool { return x.link.sent.Load() > x.sentBefore }

// next returns the next packet that is not just information. If that is an
// exception, or if there is an error, the exchange is over.
func (x *exchange) next() (*packet.Packet, error) {
	p, err := x.receive()
	switch {
	case err != nil:
		x.hostFailed = Temporary(err)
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

// endWithException keeps the connection if the server confirms that it is idle:
// its code does not tell whether the server hangs up, or has lost its place.
func (x *exchange) endWithException(e *proto.ServerError) error {
	l := x.link
	if x.awaitsHeader() && (l.unconfirmed || x.blocks > 0) {
		return x.end(e, false) // a server hangs up on blocks that it did not ask for
	}
	var err error
	if x.blocks > 0 {
		err = l.write(false, (*packet.Writer).EndOfData) // the server skips blocks until their end
	}
	x.settle()
	if err == nil && !l.unconfirmed {
		err = l.askIdle()
	}
	return x.end(e, err == nil)
}

// cancel asks the server to end the reply, and closes the socket if it does
// not do so soon. It may be called from any goroutine.
func (x *exchange) cancel() {
	_ = x.link.write(false, func(w *packet.Writer) error { // a failure shows in the read
		if x.settled {
			return nil
		}
		wait := cancelWait
		if x.conn.sessionChanged {
			wait = sessionCancelWait
		}
		x.cancelled = true
		x.giveUp = time.AfterFunc(wait, x.link.close)
		w.Cancel()
		return w.Flush()
	})
}

// settle makes it too late to cancel.
func (x *exchange) settle() {
	x.link.writeMu.Lock()
	defer x.link.writeMu.Unlock()
	x.settled = true
}

// end finishes the exchange, frees the connection, and returns the error for the
// caller. If inStep is set, the reply was read to its end.
func (x *exchange) end(err error, inStep bool) error {
	if x.over {
		return x.err
	}
	x.over = true
	c, l := x.conn, x.link
	if !inStep {
		l.close()
		x.stopListener()
		x.ahead.stop()
	}
	x.settle()
	x.unwatch()
	interrupted := x.stopWatching != nil && !x.stopWatching()
	if err != nil {
		err = x.explain(err, interrupted)
	}
	if x.effect.ChangesSession() && (err == nil || errors.Is(err, ErrOutcomeUnknown)) {
		c.noteSession(x.sql)
	}
	if x.isDDL() {
		c.dialer.changes.Add(1)
	}
	if !inStep || interrupted || x.giveUp != nil && !x.giveUp.Stop() {
		c.drop()
	} else {
		c.rest()
	}
	if s := x.span; s != nil {
		s.Rows = cmp.Or(x.rows, int64(x.summary.WrittenRows))
		s.BytesSent = l.sent.Load() - x.sentBefore
		s.BytesReceived += l.received.Load()
		s.End(err)
	}
	x.err = err
	c.busy.Store(false)
	if err == nil && !x.cancelled && x.options.OnSummary != nil {
		x.options.OnSummary(x.summary)
	}
	return err
}

// explain returns err as the caller is to see it, and notes what it says of the host.
func (x *exchange) explain(err error, interrupted bool) error {
	d, h := x.conn.dialer, x.link.host
	// An exception inside another error is that of some other statement.
	exception, _ := err.(*proto.ServerError) //nolint:errorlint // see above
	switch {
	case exception != nil:
		exception.QueryID = x.id
		x.hostFailed = d.noteException(h, exception, x.sql)
	case interrupted:
		err = contextError(x.ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			d.suspect(h)
		}
	case x.conn.isClosed():
		err = ErrClosed
		x.hostFailed = false
	case x.hostFailed:
		d.suspect(h)
	}
	_, callers := errors.AsType[abortCause](err)
	unknown := x.mayHaveActed(exception)
	if exception == nil && (unknown || !callers) {
		err = &statementError{error: err, queryID: x.id, sent: x.sentAny(), broken: x.hostFailed && !interrupted}
	}
	if unknown {
		return OutcomeUnknown(err)
	}
	return err
}
