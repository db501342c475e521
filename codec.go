package chnative

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// Decode yields the rows of blocks, from a query, a file or anywhere else. The
// rows are the caller's to keep. An error ends the sequence. The options that
// count are [IgnoreUnknownColumns], [WithTimeUnit], [WithLocation] and [AsText].
func Decode[T any](blocks iter.Seq2[*native.Block, error], options ...Option) iter.Seq2[T, error] {
	var all transport.Options
	for _, option := range options {
		option.Apply(&all)
	}
	blocks = checked(blocks)
	if all.Location != nil {
		blocks = shownIn(all.Location, blocks)
	}
	return decode[T](context.Background(), blocks, transport.Value[rowcodec.Options](&all))
}

// shownIn yields blocks with another Location, and leaves the originals as they are.
func shownIn(location *time.Location, blocks iter.Seq2[*native.Block, error]) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		for block, err := range blocks {
			if err == nil {
				block = new(*block)
				block.Location = location
			}
			if !yield(block, err) {
				return
			}
		}
	}
}

func decode[T any](ctx context.Context, blocks iter.Seq2[*native.Block, error], options rowcodec.Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		decoder := rowcodec.NewDecoder[T](options)
		blocks(func(block *native.Block, err error) (more bool) {
			if err == nil {
				more, err = decoder.Yield(ctx, block, yield)
			}
			if err != nil {
				var zero T
				yield(zero, err)
			}
			return more
		})
		decoder.Release()
	}
}

// checked ends a sequence with an error at the first block that is malformed.
func checked(blocks iter.Seq2[*native.Block, error]) iter.Seq2[*native.Block, error] {
	return func(yield func(*native.Block, error) bool) {
		for block, err := range blocks {
			if err == nil {
				err = block.Check()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(block, nil) {
				return
			}
		}
	}
}

// Encode yields rows as blocks with the columns of schema, such as
// [native.NewBlock] returns. A block is valid until the next. Without rows, it
// yields one empty block. An error, from rows or from a bad row, ends the sequence.
// The options that count are [IgnoreUnknownColumns] and [WithTimeUnit].
//
// A schema has no DEFAULTs, so a key that a [Record] lacks is the type's zero.
func Encode[T any](schema *native.Block, rows iter.Seq2[T, error], options ...Option) iter.Seq2[*native.Block, error] {
	target := rowcodec.Target{Header: schema, Match: rowcodec.AllColumns, Options: rowOptions(context.Background(), options)}
	return func(yield func(*native.Block, error) bool) {
		// Without rows, this still finds a T that does not fit.
		empty, err := encodeNothing[T](target)
		if err != nil {
			yield(nil, err)
			return
		}
		for block, err := range rowcodec.Stream(rows, func() (rowcodec.Target, error) { return target, nil }, nil) {
			empty = nil
			if err == nil {
				block = unmarked(block)
			}
			if !yield(block, err) {
				return
			}
		}
		if empty != nil {
			yield(empty, nil)
		}
	}
}

func encodeNothing[T any](target rowcodec.Target) (*native.Block, error) {
	if err := target.Header.Check(); err != nil {
		return nil, err
	}
	return target.Header.Header(), rowcodec.CheckType[T](target)
}

// unmarked returns block without the marks of missing values, which a file cannot hold.
func unmarked(block *native.Block) *native.Block {
	if len(block.Fields) == 0 || block.Fields[0].Missing == nil {
		return block
	}
	plain := *block
	plain.Fields = slices.Clone(block.Fields)
	for i := range plain.Fields {
		plain.Fields[i].Missing = nil
	}
	return &plain
}

// rowOptions returns what ctx, and then the options among args, say about rows.
func rowOptions[A any](ctx context.Context, args []A) rowcodec.Options {
	inherited, _ := transport.OptionsFrom(ctx) // the Querier reports those that a context must not have
	var all *transport.Options
	for _, arg := range args {
		if option, ok := any(arg).(Option); ok {
			if all == nil {
				all = new(inherited)
			}
			option.Apply(all)
		}
	}
	if all == nil {
		return transport.Value[rowcodec.Options](&inherited)
	}
	return transport.Value[rowcodec.Options](all)
}
