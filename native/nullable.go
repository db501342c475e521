package native

import "github.com/chnative/chnative/internal/vector"

// A NullableColumn adds NULL to another column.
type NullableColumn struct {
	typed
	// Nulls has 1 for each row that is NULL, and 0 for the others.
	Nulls []byte
	// Values has every row. Those that are NULL hold anything.
	Values Column
}

// Len implements [Column].
func (c *NullableColumn) Len() int { return len(c.Nulls) }

// Size implements [Column].
func (c *NullableColumn) Size() int { return len(c.Nulls) + c.Values.Size() }

// Truncate implements [Column].
func (c *NullableColumn) Truncate(n int) {
	c.Nulls = c.Nulls[:n]
	c.Values.Truncate(n)
}

// AppendZeros implements [Column].
func (c *NullableColumn) AppendZeros(n int) {
	c.Nulls = vector.AppendRepeated(c.Nulls, 1, n)
	c.Values.AppendZeros(n)
}

// AppendRange implements [Column].
func (c *NullableColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*NullableColumn)
	c.Nulls = append(c.Nulls, from.Nulls[lo:hi]...)
	c.Values.AppendRange(from.Values, lo, hi)
}

func (c *NullableColumn) readPrefix(d *decoder) { c.Values.readPrefix(d) }

func (c *NullableColumn) readData(d *decoder, rows int) {
	c.Nulls = d.Append(c.Nulls, rows, 1)
	vector.NormalizeFlags(c.Nulls)
	c.Values.readData(d, rows)
}

func (c *NullableColumn) encode(e *encoder) func() {
	values := c.Values.encode(e)
	return func() {
		e.Raw(c.Nulls)
		values()
	}
}

func (c *NullableColumn) readValue(d *decoder) {
	if d.Byte() == 0 {
		c.Nulls = append(c.Nulls, 0)
		c.Values.readValue(d)
	} else {
		d.appendZero(c)
	}
}

func (c *NullableColumn) writeValue(e *encoder, row int) {
	e.Byte(c.Nulls[row])
	if c.Nulls[row] == 0 {
		c.Values.writeValue(e, row)
	}
}
