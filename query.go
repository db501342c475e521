package chnative

import (
	"context"
	dbsql "database/sql"
	"iter"
	"sync/atomic"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/native"
)

// Query runs a query when it is ranged over, which it can be once, and yields
// its rows, which are the caller's to keep. An error ends the sequence. Leaving
// the loop early cancels the query.
//
// T is a struct, a pointer to one, a [Record], a [Row], or the value of the only
// column. Every column needs a field in a struct, unless [IgnoreUnknownColumns] is
// given; fields without a column stay zero.
func Query[T any](ctx context.Context, q Querier, sql string, args ...any) iter.Seq2[T, error] {
	return decode[T](ctx, resultOf(ctx, q, sql, args), rowOptions(ctx, args))
}

// resultOf returns the blocks of a query. Those that this package did not read itself are checked.
func resultOf(ctx context.Context, q Querier, sql string, args []any) iter.Seq2[*native.Block, error] {
	blocks := q.Blocks(ctx, sql, args...)
	if isOwn(q) {
		return blocks
	}
	return checked(blocks)
}

// QueryAll returns all the rows of a query, or none and an error.
func QueryAll[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	all := collector[T]{decoder: rowcodec.NewDecoder[T](rowOptions(ctx, args))}
	resultOf(ctx, q, sql, args)(func(block *native.Block, err error) bool {
		if err == nil {
			err = all.add(block, block.Rows())
		}
		all.err = err
		return err == nil
	})
	all.decoder.Release()
	if all.err != nil {
		return nil, all.err
	}
	return all.rows, nil
}

// A collector converts rows straight into a slice.
type collector[T any] struct {
	decoder *rowcodec.Decoder[T]
	rows    []T
	err     error
}

// add appends the first n rows of block.
func (c *collector[T]) add(block *native.Block, n int) (err error) {
	c.rows, err = c.decoder.Append(c.rows, block, n)
	return err
}

// QueryOne returns the first row of a query, or [database/sql.ErrNoRows]. An error
// that comes just after that row is returned too. A query that goes on is cancelled.
func QueryOne[T any](ctx context.Context, q Querier, sql string, args ...any) (row T, err error) {
	var first struct {
		collector[T]
		ctx enoughContext
	}
	first.decoder = rowcodec.NewDecoder[T](rowOptions(ctx, args))
	first.ctx.Context = ctx
	resultOf(&first.ctx, q, sql, args)(func(block *native.Block, err error) bool {
		switch {
		case err != nil:
			first.err = err
		case len(first.rows) > 0:
			return block.Rows() == 0
		default:
			first.err = first.add(block, min(block.Rows(), 1))
			first.ctx.enough.Store(len(first.rows) > 0)
		}
		return first.err == nil
	})
	first.decoder.Release()
	switch {
	case first.err != nil:
		return row, first.err
	case len(first.rows) == 0:
		return row, dbsql.ErrNoRows
	}
	return first.rows[0], nil
}

// An enoughContext lets the reader of a result say that it wants no more blocks,
// but still wants to hear of an error. By leaving its loop it could say only the first.
type enoughContext struct {
	context.Context
	enough atomic.Bool
}

type enoughKey struct{}

func (c *enoughContext) Value(key any) any {
	if key == (enoughKey{}) {
		return &c.enough
	}
	return c.Context.Value(key)
}

// enoughFlag returns what the reader of a query that is about to start will set, or
// nil. One that is set already belongs to an earlier query with the same context.
func enoughFlag(ctx context.Context) *atomic.Bool {
	if enough, ok := ctx.Value(enoughKey{}).(*atomic.Bool); ok && !enough.Load() {
		return enough
	}
	return nil
}

// QueryColumns is [Query] for a block of rows at a time. T is a struct of slices,
// matched to the columns as a row's fields are; or a [Record], whose slices have the
// columns' own Go types; or the slice of the only column. A result without rows yields nothing.
//
// The slices are valid until the next T, and may be the block's own memory. The
// values in them, such as strings, are the caller's to keep.
func QueryColumns[T any](ctx context.Context, q Querier, sql string, args ...any) iter.Seq2[T, error] {
	return decodeColumns[T](resultOf(ctx, q, sql, args), rowOptions(ctx, args))
}

func decodeColumns[T any](blocks iter.Seq2[*native.Block, error], options rowcodec.Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		decoder := rowcodec.ColumnDecoder[T]{Options: options}
		for block, err := range blocks {
			var columns T
			if err == nil && len(block.Fields) > 0 {
				columns, err = decoder.Decode(block)
			}
			if err != nil {
				yield(columns, err)
				return
			}
			if block.Rows() > 0 && !yield(columns, nil) {
				return
			}
		}
	}
}
