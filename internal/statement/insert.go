package statement

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/native"
)

var errPanicked = errors.New("the insert was abandoned")

// run commits in if write succeeds, and aborts it otherwise, even on a panic.
func run(in *conn.Insert, write func() error) (rows int64, err error) {
	cause := errPanicked
	defer func() {
		if cause != nil {
			err = in.Abort(cause)
		}
	}()
	if cause = write(); cause != nil {
		return 0, cause
	}
	return in.Rows(), in.Commit()
}

func newEncoder[T any](in *conn.Insert, table Table) (*convert.Encoder[T], error) {
	target := targetOf(in)
	target.Chosen = table.listed
	return convert.NewEncoder[T](target)
}

// InsertSlice inserts rows, unless one of them is bad.
func InsertSlice[T any](ctx context.Context, c *conn.Conn, table Table, rows []T, options conn.Options) (int64, error) {
	var first *T
	if len(rows) > 0 {
		first = &rows[0]
	}
	in, _, err := begin(ctx, c, table, first, options)
	if err != nil {
		return 0, err
	}
	return run(in, func() error {
		encoder, err := newEncoder[T](in, table)
		if err != nil {
			return err
		}
		return encoder.Slice(rows, in.Write)
	})
}

// A Lease borrows a connection. Call release when done with it.
type Lease func() (c *conn.Conn, release func(), err error)

// A stream is an insert that starts when its source first yields, because the
// first value decides the columns, and because until then it needs no connection.
type stream struct {
	*conn.Insert
	release func()
}

// finish is deferred, so that it also runs if the source panics.
func (s *stream) finish(err *error) {
	if s.release != nil {
		defer s.release()
	}
	switch {
	case s.Insert == nil:
	case *err != nil:
		*err = s.Abort(*err)
	default:
		*err = s.Commit()
	}
}

// slowSource is the longest that a row waits for its block to fill. It keeps
// the server from timing out, and lets an objection of the server's be seen.
const slowSource = time.Second

// InsertSeq inserts rows as they come.
func InsertSeq[T any](ctx context.Context, lease Lease, table Table, rows iter.Seq2[T, error], options conn.Options) (err error) {
	var s stream
	err = errPanicked
	defer s.finish(&err)

	var due atomic.Bool
	timer := time.AfterFunc(slowSource, func() { due.Store(true) })
	defer timer.Stop()
	defer context.AfterFunc(ctx, func() { due.Store(true) })()
	// A repeat with the same token must cut its blocks in the same places.
	timed := options.Settings[conn.DeduplicationToken] == nil

	var encoder *convert.Encoder[T]
	for row, err := range rows {
		if err == nil && encoder == nil {
			encoder, err = startStream(ctx, &s, lease, table, row, options)
		}
		if err == nil {
			err = encoder.Add(&row)
		}
		if err == nil && (encoder.Full() || due.Load()) {
			if err = ctx.Err(); err == nil && (timed || encoder.Full()) {
				err = s.Write(encoder.Block())
				encoder.Reset()
			}
			due.Store(false)
			timer.Reset(slowSource)
		}
		if err != nil {
			return err
		}
	}
	if encoder == nil {
		return nil
	}
	return s.Write(encoder.Block())
}

func startStream[T any](ctx context.Context, s *stream, lease Lease, table Table, first T, options conn.Options) (_ *convert.Encoder[T], err error) {
	var c *conn.Conn
	if c, s.release, err = lease(); err != nil {
		return nil, err
	}
	if s.Insert, _, err = begin(ctx, c, table, &first, options); err != nil {
		return nil, err
	}
	return newEncoder[T](s.Insert, table)
}

// InsertBlocks inserts the columns that the first block has.
func InsertBlocks(ctx context.Context, lease Lease, table Table, blocks iter.Seq2[*native.Block, error], options conn.Options) (err error) {
	var s stream
	err = errPanicked
	defer s.finish(&err)
	for block, err := range blocks {
		if err == nil && len(block.Fields) == 0 {
			continue
		}
		if err == nil && s.Insert == nil {
			var c *conn.Conn
			if c, s.release, err = lease(); err == nil {
				s.Insert, err = c.Insert(ctx, table.sql(namesOf(block)), options)
			}
		}
		if err == nil {
			err = writeChecked(s.Insert, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func namesOf(b *native.Block) []string {
	names := make([]string, len(b.Fields))
	for i, f := range b.Fields {
		names[i] = f.Name
	}
	return names
}

// writeChecked refuses a block that the server would store with loss.
func writeChecked(in *conn.Insert, block *native.Block) error {
	header := in.Header()
	if len(block.Fields) != len(header.Fields) {
		return fmt.Errorf("a block has the columns %q, not %q", namesOf(block), namesOf(header))
	}
	checked := native.Block{Fields: make([]native.Field, len(header.Fields))}
	for i, want := range header.Fields {
		column := block.Fields[i].Column
		if block.Fields[i].Name != want.Name {
			if column = block.Column(want.Name); column == nil {
				return fmt.Errorf("a block has no column %q", want.Name)
			}
		}
		to := want.Column.Type()
		if nullable, ok := column.(*native.NullableColumn); ok && !to.Nullable() && !slices.Contains(nullable.Nulls, 1) {
			column = nullable.Values
		}
		if !convert.Lossless(column.Type(), to) {
			return fmt.Errorf("column %q is %.200v in the table, which cannot hold every value of %.200v: cast it at the source, or insert Go values", want.Name, to, column.Type())
		}
		checked.Fields[i] = native.Field{Name: want.Name, Column: column}
	}
	return in.Write(&checked)
}
