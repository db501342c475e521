package native

import (
	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/vector"
)

// Offsets has, for each row, the index at which its elements end.
type Offsets []uint64

// Start returns the index of a row's first element. Start(len(o)) is the
// number of elements.
func (o Offsets) Start(row int) int {
	if row == 0 {
		return 0
	}
	return int(o[row-1])
}

func (o Offsets) total() int { return o.Start(len(o)) }

func (o Offsets) appendRange(src Offsets, lo, hi int) Offsets {
	shift := uint64(o.total() - src.Start(lo))
	for _, end := range src[lo:hi] {
		o = append(o, end+shift)
	}
	return o
}

// An ArrayColumn holds a list in each row. A Map's elements are tuples of key
// and value, and a QBit's lists all have [Type.Dimension] numbers.
type ArrayColumn struct {
	typed
	Offsets Offsets
	// Values has the elements of all rows.
	Values Column
}

// Len implements [Column].
func (c *ArrayColumn) Len() int { return len(c.Offsets) }

// Size implements [Column].
func (c *ArrayColumn) Size() int { return 8*len(c.Offsets) + c.Values.Size() }

// Truncate implements [Column].
func (c *ArrayColumn) Truncate(n int) {
	c.Offsets = c.Offsets[:n]
	c.Values.Truncate(c.Offsets.total())
}

// AppendZeros implements [Column].
func (c *ArrayColumn) AppendZeros(n int) {
	for range n {
		c.Offsets = append(c.Offsets, uint64(c.Offsets.total()+c.t.Dimension))
	}
	if c.t.Kind == KindQBit {
		c.Values.AppendZeros(n * c.t.Dimension)
	}
}

// AppendRange implements [Column].
func (c *ArrayColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*ArrayColumn)
	c.Offsets = c.Offsets.appendRange(from.Offsets, lo, hi)
	c.Values.AppendRange(from.Values, from.Offsets.Start(lo), from.Offsets.Start(hi))
}

func (c *ArrayColumn) readPrefix(d *decoder) { c.Values.readPrefix(d) }

func (c *ArrayColumn) readData(d *decoder, rows int) {
	if c.t.Kind == KindQBit {
		c.readPlanes(d, rows)
		return
	}
	c.Offsets = d.Offsets(c.Offsets, rows)
	c.Values.readData(d, c.Offsets.total())
}

func (c *ArrayColumn) encode(e *encoder) func() {
	if c.t.Kind == KindQBit {
		return func() { c.writePlanes(e) }
	}
	values := c.Values.encode(e)
	return func() {
		e.Raw(mem.Bytes(c.Offsets))
		values()
	}
}

func (c *ArrayColumn) readValue(d *decoder) {
	d.Repeat(func() { c.Values.readValue(d) })
	c.Offsets = append(c.Offsets, uint64(c.Values.Len()))
}

func (c *ArrayColumn) writeValue(e *encoder, row int) {
	lo, hi := c.Offsets.Start(row), c.Offsets.Start(row+1)
	e.Count(hi - lo)
	for i := lo; i < hi; i++ {
		c.Values.writeValue(e, i)
	}
}

func (t *Type) planes() vector.Planes {
	return vector.Planes{Dimension: t.Dimension, Stride: t.stride, Width: t.Elems[0].Width}
}

func (c *ArrayColumn) readPlanes(d *decoder, rows int) {
	planes := d.Borrow(rows, limited.ClampInt(c.t.planes().RowSize()))
	if len(planes) > 0 {
		c.AppendZeros(rows)
		c.t.planes().Join(c.Values.(*FixedColumn).Data, planes)
	}
}

func (c *ArrayColumn) writePlanes(e *encoder) {
	planes := make([]byte, uint64(c.Len())*c.t.planes().RowSize())
	c.t.planes().Split(planes, c.Values.(*FixedColumn).Data)
	e.Raw(planes)
}
