package chnative

import (
	"context"
	"errors"
	"iter"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/statement"
	"github.com/chnative/chnative/native"
)

// A destination is where, and how, rows are inserted.
type destination struct {
	querier leaser
	table   statement.Table
	options conn.Options
}

func newDestination(ctx context.Context, q Querier, table string, options []Option) (d destination, err error) {
	d.querier = q.(leaser)
	if d.table, err = statement.ParseTable(table); err == nil {
		d.options, err = statement.Options(ctx, options)
	}
	return d, err
}

func (d *destination) lender(ctx context.Context) statement.Lease {
	return func() (*conn.Conn, func(), error) {
		l, err := d.querier.lease(ctx)
		return l.Conn, l.release, err
	}
}

// with runs f on a connection.
func (d *destination) with(ctx context.Context, f func(*conn.Conn) error) error {
	l, err := d.querier.lease(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	return f(l.Conn)
}

// Insert stores rows in table, which is strictly [database.]table. The fields
// of T are the columns to set; the others get their DEFAULT.
//
// If any row cannot be converted, none is sent.
func Insert[T any](ctx context.Context, q Querier, table string, rows []T, options ...Option) error {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return err
	}
	return d.with(ctx, func(c *conn.Conn) error {
		_, err := statement.InsertSlice(ctx, c, d.table, rows, d.options)
		return err
	})
}

// InsertSeq is [Insert] for rows that come one at a time, in bounded memory.
//
// An error from rows, or a bad row, aborts the insert and is returned. If
// earlier rows had gone out by then, it also matches [ErrOutcomeUnknown].
func InsertSeq[T any](ctx context.Context, q Querier, table string, rows iter.Seq2[T, error], options ...Option) error {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return err
	}
	return statement.InsertSeq(ctx, d.lender(ctx), d.table, rows, d.options)
}

func insertBlocks(ctx context.Context, q Querier, table string, blocks iter.Seq2[*native.Block, error], options []Option) error {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return err
	}
	return statement.InsertBlocks(ctx, d.lender(ctx), d.table, blocks, d.options)
}

// A Batch gathers rows for one insert. It holds no connection, needs no
// closing, and is not for concurrent use.
type Batch[T any] struct {
	destination
	rows *statement.Batch[T] // nil once sent
}

// NewBatch asks the server for the columns of table, and returns an empty
// batch. The table, T and the options are as for [Insert].
func NewBatch[T any](ctx context.Context, q Querier, table string, options ...Option) (*Batch[T], error) {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return nil, err
	}
	rows, err := newRows[T](ctx, &d)
	if err != nil {
		return nil, err
	}
	return &Batch[T]{d, rows}, nil
}

func newRows[T any](ctx context.Context, d *destination) (rows *statement.Batch[T], err error) {
	err = d.with(ctx, func(c *conn.Conn) error {
		rows, err = statement.NewBatch[T](ctx, c, d.table, d.options)
		return err
	})
	return rows, err
}

var errBatchSent = errors.New("the batch has been sent already")

// Append checks and copies a row. If it fails, the batch is as it was.
func (b *Batch[T]) Append(row T) error {
	if b.rows == nil {
		return errBatchSent
	}
	return b.rows.Add(&row)
}

// Len returns the number of rows that wait to be sent.
func (b *Batch[T]) Len() int {
	if b.rows == nil {
		return 0
	}
	return b.rows.Rows()
}

// Send stores the rows. After a failure it may be called again, and sends the
// same blocks; mind [ErrOutcomeUnknown]. After success the batch is used up.
func (b *Batch[T]) Send(ctx context.Context) error {
	if b.rows == nil {
		return errBatchSent
	}
	// This context's options count too, under the batch's own.
	options, err := conn.OptionsFrom(ctx)
	if err != nil {
		return err
	}
	b.options.Apply(&options)
	encoded := b.rows.Encoded()
	err = b.with(ctx, func(c *conn.Conn) error {
		_, err := encoded.Send(ctx, c, options)
		return err
	})
	if err == nil {
		b.rows = nil
		encoded.Discard()
	}
	return err
}
