package chnative

import (
	"context"
	"errors"
	"iter"

	"github.com/chnative/chnative/conn"
	"github.com/chnative/chnative/internal/insert"
)

// Insert stores rows in table, which is strictly [database.]table. The fields
// of T, or the keys of a [Record], are the columns to set; the others get their DEFAULT.
//
// If any row cannot be converted, none is sent.
func Insert[T any](ctx context.Context, q Querier, table string, rows []T, options ...Option) error {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return err
	}
	_, err = insert.Slice(ctx, d, rows)
	return err
}

// InsertColumns is [Insert] for values that are in columns already. T is a
// struct of slices, or a [Record] of slices, all of one length. A slice whose
// memory is what the server takes, such as a []float64 for Float64, is not copied.
func InsertColumns[T any](ctx context.Context, q Querier, table string, columns T, options ...Option) error {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return err
	}
	_, err = insert.Columns(ctx, d, columns)
	return err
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
	return insert.Seq(ctx, d, rows, d.options.Settings[conn.DeduplicationToken] != nil)
}

// A Batch gathers rows for one insert. It holds no connection, needs no
// closing, and is not for concurrent use.
type Batch[T any] struct {
	rows *insert.Batch[T] // nil once sent
}

// NewBatch returns an empty batch. The table, T and the options are as for
// [Insert]. It asks the server for the table's columns, unless the client has
// seen them in the last two seconds.
func NewBatch[T any](ctx context.Context, q Querier, table string, options ...Option) (*Batch[T], error) {
	d, err := newDestination(ctx, q, table, options)
	if err != nil {
		return nil, err
	}
	d.keepOptions()
	rows, err := insert.NewBatch[T](ctx, d)
	if err != nil {
		return nil, err
	}
	return &Batch[T]{rows}, nil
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
	err := b.rows.Send(ctx)
	if err == nil {
		b.rows = nil
	}
	return err
}
