package rowcodec

import (
	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/mem"
)

// maxWaitingRows is how many Rows wait to be encoded together.
const maxWaitingRows = 128

// A rowAdder adds Rows. As in a [structAdder], a value waits for those of later
// rows if it can. Here that depends on each value's own Go type.
type rowAdder struct {
	*rowBuilder
	// These are the fields of the row in the window.
	names  *[]string
	values *[]any
	order  rowOrder

	columns []rowColumn
	// first is the row of the block at which the columns' waiting values start.
	first int
}

type rowColumn struct {
	encoder convert.AnyEncoder
	// waiting has a place for each row, of which those count that the block's column lacks.
	waiting *[maxWaitingRows]any
	// leastBytes is what a value adds to the size besides its length. It is 0 for a column of fixed width.
	leastBytes int
}

func newRowAdder(b *rowBuilder, window mem.Cursor) (adder, error) {
	names, values := rowFields(window)
	a := &rowAdder{rowBuilder: b, names: names.At(0), values: values.At(0)}
	return a, a.choose(nil)
}

// choose makes the named columns those of the blocks.
func (a *rowAdder) choose(names []string) error {
	plan, err := namedPlan(a.target, names)
	if err != nil || plan == a.plan {
		return err
	}
	a.use(plan)
	a.columns = make([]rowColumn, len(plan.columns))
	for i, f := range plan.header.Fields {
		a.measure(i)
		if t := f.Column.Type(); !isFixed(t) {
			a.columns[i].leastBytes = leastBytes(t)
		}
	}
	a.order = rowOrder{}
	return nil
}

func (a *rowAdder) add() error {
	if a.row() == 0 {
		if err := a.choose(*a.names); err != nil {
			return err
		}
	}
	values, err := a.order.arrange(&a.builder, a.row(), *a.names, *a.values)
	if err != nil {
		return err
	}
	waitingBytes, grown := 0, false
	for i := range values {
		c := &a.columns[i]
		if length, ok := c.encoder.CanWait(&values[i]); ok {
			if c.waiting == nil {
				c.waiting = new([maxWaitingRows]any)
			}
			c.waiting[a.rows-a.first] = values[i]
			waitingBytes += c.leastBytes + length
			continue
		}
		if c.waiting != nil {
			a.encodeWaiting(i)
		}
		grown = grown || c.leastBytes > 0
		if err := c.encoder.Encode(&a.state, a.block.Fields[i].Column, &values[i]); err != nil {
			if err = a.recoverNull(err, i, mem.One(anyType, &values[i])); err != nil {
				return err
			}
		}
	}
	a.rows++
	a.extraBytes += waitingBytes
	if a.rows-a.first == maxWaitingRows {
		a.flush()
	} else if grown {
		a.remeasure()
	}
	return nil
}

// encodeWaiting brings column i up to the number of rows.
func (a *rowAdder) encodeWaiting(i int) {
	if encoded := a.block.Fields[i].Column.Len(); encoded < a.rows {
		a.appendSure(i, mem.Over(anyType, a.columns[i].waiting[encoded-a.first:a.rows-a.first]))
	}
}

func (a *rowAdder) flush() {
	for i := range a.columns {
		if waiting := a.columns[i].waiting; waiting != nil {
			a.encodeWaiting(i)
			clear(waiting[:])
		}
	}
	a.first = a.rows
	*a.names = nil
	*a.values = nil
	clear(a.order.arranged)
	a.extraBytes = 0
	a.remeasure()
}
