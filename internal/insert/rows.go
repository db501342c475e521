package insert

import (
	"context"
	"errors"
	"iter"
	"math"
	"sync/atomic"
	"time"

	"github.com/chnative/chnative/internal/rowcodec"
	"github.com/chnative/chnative/internal/transport"
	"github.com/chnative/chnative/native"
)

// A Destination is a table, with a way to reach it and the options to use.
type Destination interface {
	// Describe may return what was remembered up to maxAge ago.
	Describe(ctx context.Context, maxAge time.Duration) (*Description, error)
	// InsertBlocks stores blocks. expect is nil if they are not all at hand.
	InsertBlocks(ctx context.Context, blocks iter.Seq2[*native.Block, error], expect *Expect) error
}

// AnyAge lets Describe return whatever is remembered.
const AnyAge time.Duration = math.MaxInt64

// An Expect goes with blocks that are all at hand.
type Expect struct {
	// Description is what they were encoded for. If the table differs in a way
	// that matters, the insert fails with [ErrStale]. Without one, it waits for
	// the header, and takes the types that can be cast to that without loss.
	*Description
	// OneTrip says that they depend on nothing that the server fails to check, and
	// so need not wait for the header. It may be set until the first is yielded.
	OneTrip bool
	// Several says that there is more than one.
	Several bool
	// mayDropCounters says that there is only one, and that it is sent again without
	// a Description if the server refuses a setting. It is set as OneTrip is.
	mayDropCounters bool
	// sameColumns says that the table must also have no other columns, and no other order.
	sameColumns bool
}

// Apply implements [transport.Option]. e may be nil.
func (e *Expect) Apply(o *transport.Options) { o.SetValue(e) }

func (e *Expect) description() *Description {
	if e == nil {
		return nil
	}
	return e.Description
}

// ErrStale says that a table is not as an [Expect] has it. Nothing was stored.
var ErrStale = errors.New("the table has changed")

// isStale reports whether an insert is to be made again, for the table as it is now.
// On a cluster, one shard may refuse what another has stored.
func isStale(err error) bool {
	return errors.Is(err, ErrStale) && !errors.Is(err, transport.ErrOutcomeUnknown)
}

// Slice stores rows, unless one of them is bad, and returns their number.
func Slice[T any](ctx context.Context, d Destination, rows []T) (int64, error) {
	return encodeAndSend(ctx, d, func(target rowcodec.Target) (*rowcodec.Encoded, error) {
		return rowcodec.EncodeSlice(target, rows)
	})
}

// Columns is [Slice] for a struct or a record of slices.
func Columns[T any](ctx context.Context, d Destination, columns T) (int64, error) {
	return encodeAndSend(ctx, d, func(target rowcodec.Target) (*rowcodec.Encoded, error) {
		return rowcodec.EncodeColumns(target, columns)
	})
}

// encodeAndSend tries the remembered table first. If that refuses the values,
// or proves stale, they are encoded again for the table as it is now.
func encodeAndSend(ctx context.Context, d Destination, encode func(rowcodec.Target) (*rowcodec.Encoded, error)) (int64, error) {
	described, err := d.Describe(ctx, AnyAge)
	if err != nil {
		return 0, err
	}
	encoded, err := encode(described.Target)
	if err != nil && !described.Remembered {
		return 0, err
	}
	if err == nil {
		rows, err := sendEncoded(ctx, d, encoded, &Expect{Description: described, sameColumns: encoded.NeedsSameColumns()})
		if !isStale(err) {
			return rows, err
		}
	}
	if described, err = d.Describe(ctx, 0); err != nil {
		return 0, err
	}
	if encoded, err = encode(described.Target); err != nil {
		return 0, err
	}
	return sendEncoded(ctx, d, encoded, new(Expect))
}

func sendEncoded(ctx context.Context, d Destination, encoded *rowcodec.Encoded, expect *Expect) (int64, error) {
	defer encoded.Release()
	rows := encoded.Rows()
	err := d.InsertBlocks(ctx, func(yield func(*native.Block, error) bool) {
		for block, err := range encoded.Blocks() {
			if err == nil && block.Rows() == rows {
				expect.mayDropCounters = true
				expect.OneTrip = !encoded.NeedsFreshHeader()
			}
			if !yield(block, err) {
				return
			}
		}
	}, expect)
	if err != nil {
		return 0, err
	}
	return int64(rows), nil
}

// slowSource is the longest that a row waits for its block to fill. It lets an
// objection of the server's be seen.
const slowSource = time.Second

var errStreamRepeated = errors.New("the rows of InsertSeq come from a stream, and cannot be sent again")

// Seq stores rows as they come. They cannot be encoded again, so it trusts
// nothing that is remembered. With repeatable, the same rows are always cut into
// the same blocks, as a deduplication token needs.
func Seq[T any](ctx context.Context, d Destination, rows iter.Seq2[T, error], repeatable bool) error {
	var due atomic.Bool
	markDue := func() { due.Store(true) }
	defer context.AfterFunc(ctx, markDue)()
	timer := time.AfterFunc(slowSource, markDue)
	defer timer.Stop()
	if repeatable {
		timer.Stop()
	}
	target := func() (rowcodec.Target, error) {
		described, err := d.Describe(ctx, 0)
		if err != nil {
			return rowcodec.Target{}, err
		}
		return described.Target, nil
	}
	var started atomic.Bool
	return d.InsertBlocks(ctx, func(yield func(*native.Block, error) bool) {
		if started.Swap(true) {
			yield(nil, errStreamRepeated)
			return
		}
		for block, err := range rowcodec.Stream(rows, target, &due) {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(block, nil) {
				return
			}
			if !repeatable {
				timer.Reset(slowSource)
			}
		}
	}, nil)
}
