package rowcodec

import (
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/chnative/chnative/internal/schema"
	"github.com/chnative/chnative/native"
)

// Stream yields rows as blocks, each valid until the next. It calls target at the
// first row, and yields nothing if there is none. An error ends the sequence.
// All the blocks have the same columns, which for Records may have Missing marks.
//
// If due is set, the block is cut after the next row. Each cut clears it. It may be nil.
func Stream[T any](rows iter.Seq2[T, error], target func() (Target, error), due *atomic.Bool) iter.Seq2[*native.Block, error] {
	if due == nil {
		due = new(atomic.Bool)
	}
	return func(yield func(*native.Block, error) bool) {
		var e *Encoder[T]
		var columns streamColumns
		for row, err := range rows {
			if err == nil && e == nil {
				e, err = encoderFor[T](target)
			}
			if err == nil {
				err = e.Add(&row)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if e.Full() || due.Load() {
				due.Store(false)
				block, err := columns.of(&e.builder, e.Block())
				if !yield(block, err) || err != nil {
					return
				}
				e.Reset()
			}
		}
		switch {
		case e == nil || e.rows == 0:
		case e.before == 0 && e.target.Match != AllColumns: // no later row can set another column
			yield(Trim(e.Block())[0], nil)
		default:
			yield(columns.of(&e.builder, e.Block()))
		}
	}
}

func encoderFor[T any](target func() (Target, error)) (*Encoder[T], error) {
	t, err := target()
	if err != nil {
		return nil, err
	}
	return NewEncoder[T](t)
}

// streamColumns are those of a stream of Records, which its first block settles:
// all that a later row could set, except those that have no zero to send meanwhile.
type streamColumns struct{ leftOut []bool }

// of returns the block to send for b's rows, of which set has the columns that they set.
func (c *streamColumns) of(b *builder, set *native.Block) (*native.Block, error) {
	if !b.plan.blocks.sparse {
		return set, nil
	}
	if c.leftOut == nil {
		for _, f := range b.block.Fields {
			c.leftOut = append(c.leftOut, !anySet(f) && lacksZero(f.Column.Type()) && b.target.Match != AllColumns)
		}
	}
	block := new(native.Block)
	schema.CopyContext(block, b.block)
	for i := range b.block.Fields {
		switch f := &b.block.Fields[i]; {
		case !c.leftOut[i]:
			fillMissing(f, b.rows)
			block.Fields = append(block.Fields, *f)
		case anySet(*f):
			return nil, fmt.Errorf("column %q holds aggregate states, so every Record of a stream must set it, or none", f.Name)
		}
	}
	return block, nil
}
