package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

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

	// lastWords is how long a dying socket gets for a Cancel, or for an exception that explains it.
	lastWords = 10 * time.Millisecond
)

// An exchange is one statement and its reply, which is what queries and inserts share.
type exchange struct {
	conn    *Conn
	link    *link
	ctx     context.Context
	sql     string
	options Options
	effect  sqltext.Effect
	zone    string

	stopWatching func() bool
	span         *Span
	summary      Summary
	rows         int64 // received or sent
	description  string

	// countedRows is how many rows the server says that it inserted.
	countedRows int64
	// wentOut says that the server may have acted on a write.
	wentOut bool
	// sending says that a block has been written. From the second on, a listener reads the replies.
	sending  bool
	listener *listener
	ahead    readAhead

	// These three are set under link.writeMu.
	cancelled, settled bool
	giveUp             *time.Timer

	over bool
	err  error
}

// start sends the statement. If it fails, the exchange is over.
func (x *exchange) start(ctx context.Context, c *Conn, op Op, sql string, options *Options) error {
	settings, err := c.encodeSettings(options.Settings)
	if err == nil {
		err = c.claim(ctx)
	}
	if err != nil {
		return err
	}
	l := c.link
	*x = exchange{conn: c, link: l, ctx: ctx, sql: sql, options: *options, effect: sqltext.EffectOf(sql)}
	query := packet.Query{SQL: sql, Tail: options.Tail, ID: options.QueryID, QuotaKey: options.QuotaKey, Settings: settings, Parameters: options.Parameters}
	if x.span = c.dialer.Trace(ctx, Event{Op: op, Host: l.address, SQL: sql, QueryID: query.ID}); x.span != nil {
		query.Trace, x.span.BytesSent, x.span.BytesReceived = x.span.Parent, -l.sent.Load(), -l.received.Load()
	}
	if err := l.writer.Check(&query); err != nil {
		return x.end(err, true)
	}
	inForce := l.session.with(settings, sql)
	x.zone = l.zone(inForce)
	l.reader.BinaryTypes, l.writer.BinaryTypes = inForce.on(settingBinaryOutput), inForce.on(settingBinaryInput)
	if ctx.Done() != nil {
		x.stopWatching = context.AfterFunc(ctx, l.interrupt)
	}
	// The server waits for the end of the external tables, so nothing runs before that.
	err = x.write(false, func(w *packet.Writer) error { return w.Query(&query) })
	for i := 0; i < len(options.External) && err == nil; i++ {
		err = x.sendExternal(options.External[i])
	}
	if err != nil {
		return x.end(err, false)
	}
	x.wentOut = op == OpQuery && (x.effect == sqltext.Writes || x.effect == sqltext.Inserts)
	return x.endOfData()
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

func (x *exchange) write(flush bool, packets func(*packet.Writer) error) error {
	x.link.writeMu.Lock()
	defer x.link.writeMu.Unlock()
	if err := packets(x.link.writer); err != nil || !flush {
		return err
	}
	return x.link.writer.Flush()
}

// sendBlock ends the exchange if it fails, or if the server has objected.
func (x *exchange) sendBlock(table string, block *native.Block) error {
	if x.sending && x.listener == nil {
		x.listen()
	}
	if err := x.checkListener(); err != nil {
		return err
	}
	// The first block may wait, to share a write with the end of the data.
	if err := x.write(x.sending, func(w *packet.Writer) error { return w.Data(table, block) }); err != nil {
		return x.writeFailed(err)
	}
	x.sending = true
	return nil
}

func (x *exchange) endOfData() error {
	x.sending = false
	err := x.write(true, (*packet.Writer).EndOfData)
	if x.listener != nil {
		x.link.setPatient(false)
	}
	if err != nil {
		return x.writeFailed(err)
	}
	return nil
}

// writeFailed prefers the exception that a server sends before it hangs up.
func (x *exchange) writeFailed(err error) error {
	giveUp := time.AfterFunc(lastWords, x.link.close)
	defer giveUp.Stop()
	if p, _ := x.receive(); p != nil && p.Kind == packet.KindException {
		return x.end(p.Exception, false)
	}
	return x.end(fmt.Errorf("writing to the server: %w", err), false)
}

// next returns the next packet that is not just information. If that is an
// exception or the end of the reply, or if there is an error, the exchange is over.
func (x *exchange) next() (*packet.Packet, error) {
	p, err := x.receive()
	switch {
	case err != nil:
		return nil, x.end(err, false)
	case p.Kind == packet.KindException:
		x.link.doubted = true
		return nil, x.end(p.Exception, x.conn.sessionChanged || !slices.Contains(garbledCodes, p.Exception.Code))
	case p.Kind == packet.KindPong, p.Kind == packet.KindTablesStatus, p.Kind == packet.KindEndOfStream && x.link.reader.Buffered():
		return nil, x.end(errUnexpected(p), false)
	case p.Block != nil:
		p.Block.TimeZone = x.zone
	}
	return p, nil
}

// interrupt stops the query on the server, and any read or write here.
func (l *link) interrupt() {
	if l.writeMu.TryLock() {
		giveUp := time.AfterFunc(lastWords, l.close)
		l.writer.Cancel()
		_ = l.writer.Flush() // closing the socket stops the query too, only later
		l.writeMu.Unlock()
		giveUp.Stop()
	}
	l.close()
}

// cancel asks the server to end the reply, and closes the socket if it does
// not do so soon. It may be called from any goroutine.
func (x *exchange) cancel() {
	_ = x.write(false, func(w *packet.Writer) error { // a failure shows in the read
		if x.settled {
			return nil
		}
		wait := cancelWait
		if x.conn.sessionChanged {
			wait = sessionCancelWait
		}
		x.cancelled, x.giveUp = true, time.AfterFunc(wait, x.link.close)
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
	c, l := x.conn, x.link
	if !inStep {
		l.close()
		x.stopListener()
		x.ahead.stop()
	}
	x.settle()
	x.over = true
	interrupted := x.stopWatching != nil && !x.stopWatching()
	if _, fromServer := errors.AsType[*proto.ServerError](err); err != nil && !fromServer && interrupted {
		err = contextError(x.ctx)
	}
	if err != nil && x.mayBeStored(err) {
		err = OutcomeUnknown(err)
	}
	if x.effect.ChangesSession() && err == nil {
		c.sessionChanged, l.session = true, l.session.with(nil, x.sql)
	}
	if !inStep || interrupted || x.giveUp != nil && !x.giveUp.Stop() {
		c.drop()
	} else {
		c.rest()
	}
	if s := x.span; s != nil {
		s.Rows, s.BytesSent, s.BytesReceived = cmp.Or(x.rows, int64(x.summary.WrittenRows)), s.BytesSent+l.sent.Load(), s.BytesReceived+l.received.Load()
		s.End(err)
	}
	x.err = err
	c.busy.Store(false)
	if err == nil && !x.cancelled && x.options.OnSummary != nil {
		x.options.OnSummary(x.summary)
	}
	return err
}

// mayBeStored reports whether a statement that failed with err may have changed data.
func (x *exchange) mayBeStored(err error) bool {
	server, ok := errors.AsType[*proto.ServerError](err)
	switch {
	case !x.wentOut || !ok || x.rows > 0:
		return x.wentOut
	case x.effect == sqltext.Inserts:
		return x.summary.WrittenRows > 0 || !slices.Contains(refusalCodes, server.Code)
	}
	// These say that the server stopped waiting, not that the work stopped.
	return server.Code == proto.CodeTimeoutExceeded || server.Code == proto.CodeKeeperException
}
