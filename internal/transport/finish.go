package transport

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/proto"
)

// cancelWait is how long the server gets to end a cancelled reply, before the
// socket is closed instead. A session is worth a longer wait.
const (
	cancelWait        = 20 * time.Millisecond
	sessionCancelWait = 3 * time.Second
)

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
	x.disableCancel()
	if err == nil && !l.unconfirmed {
		err = l.askIdle()
	}
	return x.end(e, err == nil)
}

// cancel asks the server to end the reply, and closes the socket if it does
// not do so soon. It may be called from any goroutine.
func (x *exchange) cancel() {
	_ = x.link.write(false, func(w *packet.Writer) error { // a failure shows in the read
		if x.cancelDisabled {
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

// disableCancel makes it too late to cancel.
func (x *exchange) disableCancel() {
	x.link.writeMu.Lock()
	defer x.link.writeMu.Unlock()
	x.cancelDisabled = true
}

// end finishes the exchange, frees the connection, and returns the error for the
// caller. If inStep is set, the reply was read to its end.
func (x *exchange) end(err error, inStep bool) error {
	if x.over {
		return x.err
	}
	x.over = true
	c := x.conn
	l := x.link
	if !inStep {
		l.close()
		x.stopListener()
		x.ahead.stop()
	}
	x.disableCancel()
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
		c.markIdle()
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
	d := x.conn.dialer
	h := x.link.host
	// An exception inside another error is that of some other statement.
	exception, _ := err.(*proto.ServerError) //nolint:errorlint // see above
	switch {
	case exception != nil:
		exception.QueryID = x.id
		if exception.Code == proto.CodeSettingConstraint && strings.Contains(exception.Message, ProfileEvents) {
			d.countersLocked.Store(true)
		}
		x.hostFailed = d.noteException(h, exception, x.sql)
	case interrupted:
		err = contextError(x.ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			d.suspect(h, x.sql)
		}
	case x.conn.isClosed():
		err = ErrClosed
		x.hostFailed = false
	case x.hostFailed:
		d.suspect(h, x.sql)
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
