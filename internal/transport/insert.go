package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// An Insert is an INSERT that takes blocks. Its connection is busy until Commit
// or Abort, or until a call fails.
//
// Nothing waits for the server unless it is asked to: with only Write and
// Commit, the whole insert takes one round trip.
type Insert struct {
	x exchange
	// keepAlive runs while the caller may be waiting for its source.
	keepAlive *time.Timer
	// paused says that keepAlive may write. link.writeMu guards it.
	paused bool
}

// StartInsert buffers an INSERT that ends in VALUES or in FORMAT Native.
func (c *Conn) StartInsert(ctx context.Context, sql string, options Options) (*Insert, error) {
	in := new(Insert)
	if err := in.x.start(ctx, c, conn.OpInsert, sql, sqltext.Inserts, &options, linkNeeds{}); err != nil {
		return nil, err
	}
	in.x.watchSilence(nil)
	// A server hangs up if blocks follow a statement that it refuses, and a
	// session cannot be replaced. External tables leave a listener behind.
	if c.sessionChanged || len(options.External) > 0 {
		if _, err := in.AwaitHeader(); err != nil {
			return nil, err
		}
	}
	return in, nil
}

var errNoHeader = errors.New("the server did not ask for rows to insert")

// AwaitHeader sends what is buffered, and waits for the columns that the server expects.
// Unless rows follow at once, call Flush.
func (in *Insert) AwaitHeader() (*native.Block, error) {
	x := &in.x
	if header := x.header.Load(); header != nil {
		return header, nil
	}
	if x.over {
		return nil, cmp.Or(x.err, ErrClosed)
	}
	if err := x.flush(); err != nil {
		return nil, err
	}
	if err := in.readHeader(); err != nil {
		return nil, err
	}
	return x.header.Load(), nil
}

func (in *Insert) readHeader() error {
	x := &in.x
	if l := x.listener; l != nil {
		x.link.suspendReadTimeout(false)
		select {
		case <-l.header:
		case <-l.done:
		}
		if !x.awaitsHeader() {
			x.link.suspendReadTimeout(true)
			return nil
		}
	}
	p, err := x.next()
	if err != nil || x.noteHeader(p) {
		return err
	}
	x.actsAfter = x.sentBefore // it ran by itself
	return x.end(errNoHeader, false)
}

// Header returns the columns that the server expects, or nil if they have not come.
// They must not be changed. It can be called after the insert has ended, in whatever way.
func (in *Insert) Header() *native.Block { return in.x.header.Load() }

// Description returns the server's text about the table's columns, which comes
// just before the header. It is empty if the server sent none.
func (in *Insert) Description() string {
	if in.Header() == nil {
		return ""
	}
	return in.x.description
}

// Write sends a block, whose columns must be those of the header: the server
// drops others, and casts types with loss. It fails as soon as the server has
// objected. Some or all of the block stays buffered, so call Flush before a pause.
func (in *Insert) Write(block *native.Block) error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, ErrClosed)
	}
	if block.Rows() == 0 {
		return nil
	}
	in.resume()
	x.written++
	x.rows += int64(block.Rows())
	if x.written == 1 {
		if x.options.Hold != nil {
			return in.writeHeld(block)
		}
		x.actsAfter = x.link.sent.Load()
	}
	return x.sendBlock("", block)
}

var errHoldPanicked = errors.New("the insert was abandoned")

// writeHeld sends nearly all of block, and buffers the rest if Options.Hold lets it.
func (in *Insert) writeHeld(block *native.Block) (err error) {
	x := &in.x
	if err := x.beforeBlock(block); err != nil {
		return err
	}
	if err := x.write(false, func(w *packet.Writer) error { return w.UnfinishedData(block) }); err != nil {
		return err
	}
	// Even after a panic, no Abort may flush the rest.
	err = errHoldPanicked
	defer func() {
		if err != nil {
			err = x.end(abortCause{err}, false)
		}
	}()
	if err = x.options.Hold(); err == nil {
		x.actsAfter = x.link.sent.Load()
	}
	return err
}

// Flush sends what is buffered. The insert then stays alive, however long the next call takes to come.
func (in *Insert) Flush() error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, ErrClosed)
	}
	if err := x.flush(); err != nil {
		return err
	}
	x.listen()
	in.pause()
	return nil
}

// Commit ends the rows, and returns nil once the server has stored them all.
func (in *Insert) Commit() error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, ErrClosed)
	}
	in.resume()
	if err := x.finishData(); err != nil {
		return err
	}
	x.summary.WrittenRows = uint64(x.rows)
	return x.end(nil, true)
}

// finishData ends an insert's rows, and reads the whole reply. The exchange is over only if it fails.
func (x *exchange) finishData() error {
	if err := x.endOfData(); err != nil {
		return err
	}
	// A server takes a stream that is cut just after the start of a packet for the
	// end of the rows, and reports success. Only an answer to what follows proves that all arrived.
	if err := x.link.askIdle(); err != nil {
		return x.writeFailed(err)
	}
	for {
		p, err := x.next()
		if err != nil {
			return err
		}
		if p.Kind == packet.KindEndOfStream {
			break
		}
		x.noteHeader(p)
	}
	if x.awaitsHeader() {
		x.actsAfter = x.sentBefore // it ran by itself
		return x.end(errNoHeader, false)
	}
	if err := x.link.awaitIdle(); err != nil {
		x.hostFailed = conn.Temporary(err)
		return x.end(fmt.Errorf("the server did not confirm that all rows arrived: %w", err), false)
	}
	return nil
}

// Rows returns how many rows have been written.
func (in *Insert) Rows() int64 { return in.x.rows }

// Abort gives up because of cause, unless the insert is over, and returns the
// error to report. The server drops what it still holds, but keeps the parts that
// it has written, so once rows have gone out that error matches [ErrOutcomeUnknown].
func (in *Insert) Abort(cause error) error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, cause)
	}
	in.resume()
	rowsSent := x.written > 0 && x.link.sent.Load() > x.actsAfter
	switch {
	case !x.sentAny():
		x.discard()
		return x.end(abortCause{cause}, x.listener == nil)
	case !rowsSent && !x.awaitsHeader():
		x.discard()
		return x.endEmpty(abortCause{cause})
	}
	x.cancel()
	p, _ := x.receivePastHeader() // cause is the error to report
	x.disableCancel()
	inStep := p != nil && p.Kind == packet.KindEndOfStream && x.link.askIdle() == nil
	return x.end(abortCause{cause}, inStep)
}

// discard drops what is buffered, which must be whole packets.
func (x *exchange) discard() {
	x.link.writeMu.Lock()
	defer x.link.writeMu.Unlock()
	x.link.writer.Discard()
	x.actsAfter = -1
	x.rows = 0
}

// endEmpty ends an insert that has had no rows, and returns cause.
func (x *exchange) endEmpty(cause error) error {
	if x.finishData() == nil {
		return x.end(cause, true)
	}
	return cause
}
