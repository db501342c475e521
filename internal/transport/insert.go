package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/chnative/chnative/internal/packet"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// An Insert is an INSERT that takes blocks. Its connection is busy until Commit
// or Abort, or until a call fails.
type Insert struct {
	x      exchange
	header *native.Block
}

// Insert sends an INSERT that ends in VALUES, and waits for the table's header.
func (c *Conn) Insert(ctx context.Context, sql string, options Options) (*Insert, error) {
	in := new(Insert)
	x := &in.x
	if err := x.start(ctx, c, OpInsert, sql, &options); err != nil {
		return nil, err
	}
	p, err := x.next()
	if err != nil {
		return nil, err
	}
	if p.Kind != packet.KindData || len(p.Block.Fields) == 0 {
		x.link.doubted = true
		return nil, x.end(errors.New("the server did not ask for rows to insert"), p.Kind == packet.KindEndOfStream)
	}
	in.header = p.Block.Header()
	return in, nil
}

// Header returns the columns that the server expects.
func (in *Insert) Header() *native.Block { return in.header }

// Defaults returns a function that reports whether a column may have a
// DEFAULT. That is true of all if the server did not describe them.
func (in *Insert) Defaults() func(column string) bool {
	description := in.x.description
	plain := sync.OnceValue(func() map[string]bool {
		plain := map[string]bool{}
		for line := range strings.Lines(description) {
			lexer := sqltext.NewLexer(line)
			if name := lexer.Next(); name.Kind == sqltext.QuotedName {
				plain[name.Value()] = !strings.Contains(line, "\tDEFAULT\t") && !strings.Contains(line, "\tEPHEMERAL\t") && !strings.Contains(line, "\tMATERIALIZED\t")
			}
		}
		return plain
	})
	return func(column string) bool { return !plain()[column] }
}

// Write sends a block, whose columns must be those of Header: the server drops
// others, and casts types with loss. It fails as soon as the server has objected.
func (in *Insert) Write(block *native.Block) error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, ErrClosed)
	}
	if block.Rows() == 0 {
		return nil
	}
	x.wentOut = true
	x.rows += int64(block.Rows())
	return x.sendBlock("", block)
}

// Commit ends the rows, and returns nil once the server has stored them all.
func (in *Insert) Commit() error {
	x := &in.x
	if x.over {
		return cmp.Or(x.err, ErrClosed)
	}
	if err := x.endOfData(); err != nil {
		return err
	}
	if err := x.awaitEnd(); err != nil {
		return err
	}
	// A server takes a stream that is cut just after the start of a packet for
	// the end of the rows. Its count can differ for good reasons too, so then a
	// ping decides: the answer proves that all before it arrived.
	if x.countedRows != x.rows {
		if err := x.link.roundTrip(); err != nil {
			return x.end(fmt.Errorf("the server counted %d of %d rows, and then: %w", x.countedRows, x.rows, err), false)
		}
	}
	x.summary.WrittenRows = uint64(x.rows)
	return x.end(nil, true)
}

// Rows returns how many rows have been written.
func (in *Insert) Rows() int64 { return in.x.rows }

// Abort gives up because of cause, unless the insert is over, and returns the
// error to report. The server drops what it still holds, but keeps the parts
// that it has written, so after a Write that error matches [ErrOutcomeUnknown].
func (in *Insert) Abort(cause error) error {
	x := &in.x
	switch {
	case x.over:
		return cmp.Or(x.err, cause)
	case x.rows == 0:
		return x.endEmpty(abortCause{cause})
	}
	x.cancel()
	p, _ := x.receive() // cause is the error to report
	x.link.setPatient(false)
	x.link.doubted = true
	return x.end(abortCause{cause}, p != nil && p.Kind == packet.KindEndOfStream)
}

func (x *exchange) awaitEnd() error {
	for {
		p, err := x.next()
		if err != nil || p.Kind == packet.KindEndOfStream {
			return err
		}
	}
}

// endEmpty ends an insert that has had no rows, and returns cause.
func (x *exchange) endEmpty(cause error) error {
	if x.endOfData() == nil && x.awaitEnd() == nil {
		return x.end(cause, true)
	}
	return cause
}
