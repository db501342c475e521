package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// drainTime is how long a result that is closed early is still read, so that a
// short one ends by itself and a late error is seen.
const drainTime = 10 * time.Millisecond

// A Result is the reply to a statement. Its connection is busy until Next has
// returned nil or an error, or until Close.
type Result struct {
	x exchange
	// No checksum covers a packet's type, so the shape of the reply is checked:
	// a header, blocks like it, and a block without columns.
	columns        int
	closed, extras bool
}

// Query sends a statement of any kind, except an INSERT that needs blocks.
func (c *Conn) Query(ctx context.Context, sql string, options Options) (*Result, error) {
	r := new(Result)
	if err := r.x.start(ctx, c, OpQuery, sql, &options); err != nil {
		return nil, err
	}
	return r, nil
}

var errWantsBlocks = errors.New("the server ignored the rows in the statement, if any, and waits for blocks: " +
	"give the rows as arguments, with only placeholders after VALUES")

// Next returns the next block, which is valid until the next call, or nil at
// the end. A statement with a result first yields a block without rows.
func (r *Result) Next() (*native.Block, error) {
	x := &r.x
	for !x.over {
		if x.ctx.Err() != nil {
			x.link.interrupt()
			return nil, x.end(contextError(x.ctx), false)
		}
		p, err := x.next()
		switch {
		case err != nil:
			return nil, err
		case p.Kind == packet.KindEndOfStream:
			err := r.checkEnd()
			return nil, x.end(err, err == nil)
		case len(p.Block.Fields) == 0:
			r.closed = true
		case p.Kind == packet.KindData && x.effect == sqltext.Inserts:
			x.wentOut = false
			return nil, x.endEmpty(errWantsBlocks)
		case p.Kind == packet.KindData:
			if err := r.checkShape(p); err != nil {
				return nil, x.end(err, false)
			}
			block := p.Block
			x.rows += int64(block.Rows())
			x.ahead.lend(x.link, block)
			return block, nil
		default:
			if err := r.deliver(p); err != nil {
				return nil, x.end(err, false)
			}
		}
	}
	return nil, x.err
}

// checkShape takes note of the first block, and compares the others with it.
func (r *Result) checkShape(p *packet.Packet) error {
	switch {
	case r.columns == 0:
		r.columns = len(p.Block.Fields)
		if onHeader := r.x.options.OnHeader; onHeader != nil {
			return onHeader(p.Block.Header())
		}
	case r.columns != len(p.Block.Fields):
		return errUnexpected(p)
	}
	return nil
}

// checkEnd makes sure that what looked like the end of the reply was that.
func (r *Result) checkEnd() error {
	x := &r.x
	if x.settle(); x.cancelled {
		return nil
	}
	// FORMAT Null counts rows that it does not send.
	if r.extras && x.summary.ResultRows > uint64(x.rows) && !sqltext.HasPhrase(x.sql, "FORMAT", "Null") {
		return fmt.Errorf("protocol error: %d of the result's %d rows arrived", x.rows, x.summary.ResultRows)
	}
	if !r.closed && (r.columns > 0 || x.effect == sqltext.Reads) {
		return x.link.roundTrip()
	}
	return nil
}

func (r *Result) deliver(p *packet.Packet) error {
	callback := r.x.options.OnTotals
	if r.extras = true; p.Kind == packet.KindExtremes {
		callback = r.x.options.OnExtremes
	}
	if callback == nil {
		return nil
	}
	return callback(p.Block)
}

// Summary returns what the statement has done so far.
func (r *Result) Summary() Summary { return r.x.summary }

// Close abandons the rest of the result, and returns an error that came in the
// meantime. A query that does not end within a moment is cancelled.
func (r *Result) Close() error {
	x := &r.x
	if x.over {
		return nil
	}
	defer time.AfterFunc(drainTime, x.cancel).Stop()
	x.options.OnTotals, x.options.OnExtremes = nil, nil
	for {
		if block, err := r.Next(); block == nil {
			if x.cancelled && !x.wentOut {
				return nil // whatever came after that is this call's own doing
			}
			return err
		}
	}
}
