package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"weak"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
	"github.com/chnative/chnative/proto"
)

// drainTime is how long a result that is closed early is still read, so that a
// short one ends by itself and a late error is seen.
const drainTime = 10 * time.Millisecond

// A Result is the reply to a statement. Its connection is busy until Next has
// returned nil or an error, or until Close.
//
// A read whose host fails before it has yielded a row starts again on another.
type Result struct {
	x      exchange
	effect sqltext.Effect

	// repeatable says that the statement may be sent again.
	repeatable bool
	tried      []*host
	// renewed says that it was, because the server had retired the connection.
	renewed bool
	// yielded has the columns of the header that the caller has had, while another attempt may follow.
	yielded []native.Field

	// No checksum covers a packet's type, so the shape of the reply is checked:
	// a header, blocks like it, and a block without columns.
	columns        int
	closed, extras bool
}

// Query sends a statement of any kind, except an INSERT that needs blocks.
func (c *Conn) Query(ctx context.Context, sql string, options Options) (*Result, error) {
	r := &Result{effect: sqltext.EffectOf(sql)}
	r.repeatable = !c.irreplaceable() && options.External == nil && options.Tail == nil && r.effect == sqltext.Reads
	// A read need not wait to learn whether the last exception has cost the
	// connection, since it can be sent again. That takes a new id.
	err := r.send(ctx, c, sql, &options, r.repeatable && options.QueryID == "")
	if err != nil {
		err = r.retry(err)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Result) send(ctx context.Context, c *Conn, sql string, options *Options, unconfirmed bool) error {
	x := &r.x
	x.hostFailed = false
	if err := x.start(ctx, c, conn.OpQuery, sql, r.effect, options, linkNeeds{unconfirmed, r.tried}); err != nil {
		return err
	}
	var err error
	if x.link.unconfirmed {
		if err = x.link.write(true, func(*packet.Writer) error { return nil }); err == nil {
			err = c.confirm(ctx, x.link)
		}
	}
	if err != nil {
		if err := x.end(fmt.Errorf("the connection did not outlast an exception: %w", err), false); ctx.Err() != nil {
			return err
		}
		return r.send(ctx, c, sql, options, false)
	}
	if err := x.flush(); err != nil {
		return err
	}
	x.watchSilence(r.canMove)
	return nil
}

// canMove reports whether leaving the host for another would help.
func (r *Result) canMove() bool {
	return r.repeatable && r.x.conn.dialer.hasHealthy(r.tried)
}

// retry starts a failed read again, if it can. Otherwise it returns the error to report.
func (r *Result) retry(err error) error {
	x := &r.x
	// A server that limits the life of its connections says so in place of an answer.
	if r.repeatable && x.over && !r.renewed && errors.Is(err, proto.CodeConnectionLimit) {
		r.renewed = true
		x.conn.drop()
		if err = r.resend(); err == nil {
			return nil
		}
	}
	var failures []error
	for r.repeatable && x.over && len(r.tried)+1 < len(x.conn.links) && x.ctx.Err() == nil && (x.hostFailed || r.shutDown(err)) {
		failures = append(failures, err)
		r.tried = append(r.tried, x.link.host)
		if err = r.resend(); err == nil {
			return nil
		}
	}
	r.repeatable = false
	if failures != nil {
		err = errors.Join(append(failures, err)...)
	}
	x.err = err
	return err
}

func (r *Result) resend() error {
	x := &r.x
	r.columns = 0
	r.closed = false
	options := x.options
	return r.send(x.ctx, x.conn, x.sql, &options, false)
}

// shutDown reports whether err comes from a server that is shutting down. That
// cancels its queries just as KILL QUERY does, but then hangs up.
func (r *Result) shutDown(err error) bool {
	c := r.x.conn
	if !errors.Is(err, proto.CodeQueryWasCancelled) {
		return false
	}
	if c.link == nil {
		return true
	}
	if !c.link.unconfirmed {
		return false
	}
	answer := c.confirm(r.x.ctx, c.link)
	if answer != nil {
		c.drop()
	}
	return answer != nil && !errors.Is(answer, context.DeadlineExceeded)
}

var errWantsBlocks = errors.New("the server ignored the rows in the statement, if any, and waits for blocks: " +
	"give the rows as arguments, with only placeholders after VALUES")

// Next returns the next block, which is valid until the next call, or nil at
// the end. A statement with a result first yields a block without rows.
func (r *Result) Next() (*native.Block, error) {
	x := &r.x
	for !x.over {
		block, err := r.step()
		if block != nil {
			return block, nil
		}
		if err != nil {
			if err := r.retry(err); err != nil {
				return nil, err
			}
		}
	}
	return nil, x.err
}

// step reads one packet, and returns its block if that is for the caller.
func (r *Result) step() (*native.Block, error) {
	x := &r.x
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
		return nil, nil
	case p.Kind == packet.KindData && x.effect == sqltext.Inserts:
		x.actsAfter = -1
		return nil, x.endEmpty(errWantsBlocks)
	case p.Kind == packet.KindData:
		return r.accept(p)
	}
	if err := r.deliver(p); err != nil {
		return nil, x.end(abortCause{err}, false)
	}
	return nil, nil
}

// accept returns the block of a Data packet, unless the caller has had it.
func (r *Result) accept(p *packet.Packet) (*native.Block, error) {
	x := &r.x
	block := p.Block
	switch {
	case r.columns == 0:
		r.columns = len(block.Fields)
		repeated := r.yielded != nil
		if err := r.acceptHeader(block); err != nil {
			return nil, x.end(err, false)
		}
		if repeated && block.Rows() == 0 {
			return nil, nil
		}
	case r.columns != len(block.Fields):
		return nil, x.end(errUnexpected(p), false)
	}
	if block.Rows() > 0 {
		r.repeatable = false
		x.unwatch()
	}
	x.rows += int64(block.Rows())
	x.ahead.start(x.link, block)
	return block, nil
}

var errOtherColumns = errors.New("the query's host failed, and another gives the result other columns")

func (r *Result) acceptHeader(block *native.Block) error {
	x := &r.x
	if r.yielded != nil {
		if !schema.Same(&native.Block{Fields: r.yielded}, block) {
			return errOtherColumns
		}
		return nil
	}
	if r.repeatable && len(x.conn.links) > 1 {
		r.yielded = slices.Clone(block.Fields)
	}
	if x.options.OnHeader != nil {
		if err := x.options.OnHeader(block.Header()); err != nil {
			return abortCause{err}
		}
	}
	return nil
}

// checkEnd makes sure that what looked like the end of the reply was that.
func (r *Result) checkEnd() error {
	x := &r.x
	x.disableCancel()
	if x.cancelled {
		return nil
	}
	// FORMAT Null counts rows that it does not send.
	if r.extras && x.summary.ResultRows > uint64(x.rows) && !sqltext.HasPhrase(x.sql, "FORMAT", "Null") {
		return fmt.Errorf("protocol error: %d of the result's %d rows arrived", x.rows, x.summary.ResultRows)
	}
	if !r.closed && (r.columns > 0 || x.effect == sqltext.Reads) {
		return x.link.ping()
	}
	return nil
}

// deliver passes totals or extremes to their callback.
func (r *Result) deliver(p *packet.Packet) error {
	r.extras = true
	r.repeatable = false
	callback := r.x.options.OnTotals
	if p.Kind == packet.KindExtremes {
		callback = r.x.options.OnExtremes
	}
	if callback == nil {
		return nil
	}
	return callback(p.Block)
}

// Summary returns what the statement has done so far.
func (r *Result) Summary() conn.Summary { return r.x.summary }

// Close abandons the rest of the result, and returns an error that came in the
// meantime. A query that does not end within a moment is cancelled, but a write,
// such as one ON CLUSTER with its row for each host, runs to its end.
func (r *Result) Close() error {
	x := &r.x
	if x.over {
		return nil
	}
	r.repeatable = false
	x.options.OnTotals = nil
	x.options.OnExtremes = nil
	// These two count as writes because they might be, but can go on for ever.
	l := sqltext.NewLexer(x.sql)
	if !x.effect.ChangesData() || l.Next().IsAny("WATCH", "EXECUTE") {
		// The runtime may keep a stopped timer until it was due, so it must not hold the last block.
		draining := weak.Make(r)
		defer time.AfterFunc(drainTime, func() {
			if r := draining.Value(); r != nil {
				r.x.cancel()
			}
		}).Stop()
	}
	for {
		block, err := r.Next()
		if block != nil {
			continue
		}
		if x.cancelled && x.actsAfter < 0 {
			return nil // whatever came after that is this call's own doing
		}
		return err
	}
}
