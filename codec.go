package chnative

import (
	"context"
	"iter"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// Decode yields the rows of blocks, from a query, a file or anywhere else. The
// rows are the caller's to keep. An error ends the sequence.
func Decode[T any](blocks iter.Seq2[*native.Block, error]) iter.Seq2[T, error] {
	return decode[T](context.Background(), blocks)
}

func decode[T any](ctx context.Context, blocks iter.Seq2[*native.Block, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var r rowReader[T]
		blocks(func(block *native.Block, err error) (more bool) {
			if err == nil {
				more, err = r.yieldRows(ctx, block, yield)
			}
			if err != nil {
				var zero T
				yield(zero, err)
			}
			return more
		})
	}
}

// A rowReader converts a window of rows at a time, and yields them one by one.
type rowReader[T any] struct {
	decoder convert.Decoder[T]
	window  []T
}

func (r *rowReader[T]) yieldRows(ctx context.Context, block *native.Block, yield func(T, error) bool) (more bool, err error) {
	const rowsBetweenChecks = 32
	err = r.decoder.Start(block)
	for n := r.decoder.Window(); n > 0 && err == nil; n = r.decoder.Window() {
		r.window = wire.Extend(r.window[:0], n)
		clear(r.window)
		n, err = r.decoder.Decode(r.window)
		for start := 0; start < n; start += rowsBetweenChecks {
			if ctx.Err() != nil {
				return false, ctx.Err()
			}
			if !yieldEach(r.window[start:min(start+rowsBetweenChecks, n)], yield) {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// yieldEach stands alone so that its loop has little to save around each call.
//
//go:noinline
func yieldEach[T any](rows []T, yield func(T, error) bool) bool {
	for i := range rows {
		if !yield(rows[i], nil) {
			return false
		}
	}
	return true
}

// A collector converts rows straight into a slice.
type collector[T any] struct {
	decoder convert.Decoder[T]
	rows    []T
}

// add appends the first n rows of block.
func (c *collector[T]) add(block *native.Block, n int) error {
	err, done := c.decoder.Start(block), len(c.rows)
	for c.rows = wire.Extend(c.rows, n); done < len(c.rows) && err == nil; done += n {
		n, err = c.decoder.Decode(c.rows[done:min(done+c.decoder.Window(), len(c.rows))])
	}
	return err
}

// Encode yields rows as blocks with the columns of schema, such as
// [native.NewBlock] returns. A block is valid until the next. Without rows, it
// yields one empty block. An error, from rows or from a bad row, ends the sequence.
func Encode[T any](schema *native.Block, rows iter.Seq2[T, error]) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		encoder, err := convert.NewEncoder[T](convert.Target{Header: schema})
		if err != nil {
			yield(nil, err)
			return
		}
		yielded := false
		for row, err := range rows {
			if err == nil {
				err = encoder.Add(&row)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if encoder.Full() {
				if yielded = true; !yield(encoder.Block(), nil) {
					return
				}
				encoder.Reset()
			}
		}
		if encoder.Rows() > 0 || !yielded {
			yield(encoder.Block(), nil)
		}
	}
}
