package rowcodec

import (
	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/mem"
)

// maxRecentValues is about how many values of Rows wait to be encoded together.
const maxRecentValues = 2048

// A rowAdder adds Rows. As in a [structAdder], a value waits for those of later
// rows if it can. Here that depends on each value's own Go type.
type rowAdder struct {
	*rowBuilder
	// These are the fields of the row in the window.
	names  *[]string
	values *[]any
	order  rowOrder

	columns []rowColumn
	// recent has the values of the block's rows from first on. Those wait that their column lacks.
	recent []any
	first  int
}

type rowColumn struct {
	encoder convert.AnyEncoder
	// behind says that values may be waiting.
	behind bool
	// leastBytes is what a value adds to the size besides its length. It is 0 for a column of fixed width.
	leastBytes int
}

// sizeOf returns what a value that waits adds to the size.
func (c *rowColumn) sizeOf(value any) int {
	text, _ := value.(string)
	return c.leastBytes + len(text)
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
		if c.encoder.CanWait(values[i]) {
			waitingBytes += c.sizeOf(values[i])
			c.behind = true
			continue
		}
		if c.behind {
			a.catchUp(i)
		}
		grown = grown || c.leastBytes > 0
		if err := c.encoder.Encode(&a.state, a.block.Fields[i].Column, &values[i]); err != nil {
			if err = a.recoverNull(err, i, mem.One(anyType, &values[i])); err != nil {
				return err
			}
		}
	}
	a.recent = append(a.recent, values...)
	a.rows++
	a.extraBytes += waitingBytes
	if len(a.recent) >= maxRecentValues {
		a.flush()
	} else if grown {
		a.remeasure()
	}
	return nil
}

// catchUp brings column i up to the number of rows, while the others stay behind.
func (a *rowAdder) catchUp(i int) {
	values := mem.View[any](a.encodeWaiting(i))
	for n := range values.Len() {
		a.extraBytes -= a.columns[i].sizeOf(*values.At(n))
	}
	a.remeasure()
}

// encodeWaiting encodes and returns the values that column i lacks.
func (a *rowAdder) encodeWaiting(i int) mem.Cursor {
	width := len(a.columns)
	encoded := a.block.Fields[i].Column.Len() - a.first
	values := mem.Over(anyType, a.recent[encoded*width:]).Column(i, width)
	a.appendSure(i, values)
	a.columns[i].behind = false
	return values
}

func (a *rowAdder) flush() {
	for i := range a.columns {
		if a.columns[i].behind {
			a.encodeWaiting(i)
		}
	}
	clear(a.recent)
	a.recent = a.recent[:0]
	a.first = a.rows
	*a.names = nil
	*a.values = nil
	clear(a.order.arranged)
	a.extraBytes = 0
	a.remeasure()
}
