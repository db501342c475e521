package native

import "github.com/chnative/chnative/internal/vector"

// A TupleColumn holds one column for each element.
type TupleColumn struct {
	typed
	Elems []Column

	emptyRows int // the length of a Tuple(), which has no element to ask
}

// Len implements [Column].
func (c *TupleColumn) Len() int {
	if len(c.Elems) == 0 {
		return c.emptyRows
	}
	return c.Elems[0].Len()
}

// Size implements [Column].
func (c *TupleColumn) Size() int { return c.emptyRows + columns(c.Elems).size() }

// Truncate implements [Column].
func (c *TupleColumn) Truncate(n int) {
	c.emptyRows = min(c.emptyRows, n)
	columns(c.Elems).truncate(n)
}

// AppendZeros implements [Column].
func (c *TupleColumn) AppendZeros(n int) {
	c.count(n)
	columns(c.Elems).appendZeros(n)
}

// AppendRange implements [Column].
func (c *TupleColumn) AppendRange(src Column, lo, hi int) {
	c.count(hi - lo)
	columns(c.Elems).appendRange(src.(*TupleColumn).Elems, lo, hi)
}

func (c *TupleColumn) count(rows int) {
	if len(c.Elems) == 0 {
		c.emptyRows += rows
	}
}

func (c *TupleColumn) readPrefix(d *decoder) { columns(c.Elems).readPrefix(d) }

func (c *TupleColumn) readData(d *decoder, rows int) {
	if len(c.Elems) == 0 {
		c.count(len(d.Borrow(rows, 1)))
	}
	columns(c.Elems).readData(d, rows)
}

func (c *TupleColumn) encode(e *encoder) func() {
	if len(c.Elems) == 0 {
		return func() { e.Buf = vector.AppendRepeated(e.Buf, placeholder, c.emptyRows) }
	}
	return columns(c.Elems).encode(e)
}

func (c *TupleColumn) readValue(d *decoder) {
	c.count(1)
	// An element may take no bytes, so the work itself is counted.
	for i := 0; i < len(c.Elems) && d.Copy(1, 8); i++ {
		c.Elems[i].readValue(d)
	}
}

func (c *TupleColumn) writeValue(e *encoder, row int) {
	for _, elem := range c.Elems {
		elem.writeValue(e, row)
	}
}
