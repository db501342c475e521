package native

import (
	"encoding/binary"

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
)

// A StringColumn holds byte strings: String values, or aggregate function
// states as opaque bytes.
type StringColumn struct {
	typed
	// Data is the values, each after its length as a VarUInt. Keeping the
	// wire's layout lets a column be read and written with one copy.
	Data []byte
	// Ends has the offset in Data at which each value ends.
	Ends []int
}

// At returns the bytes of a row.
func (c *StringColumn) At(row int) []byte {
	start := c.Start(row)
	for c.Data[start] >= 0x80 {
		start++
	}
	return c.Data[start+1 : c.Ends[row] : c.Ends[row]]
}

// Start returns the offset in Data of a row's length.
func (c *StringColumn) Start(row int) int {
	if row == 0 {
		return 0
	}
	return c.Ends[row-1]
}

// Append adds a row.
func (c *StringColumn) Append(value []byte) {
	c.Data = append(binary.AppendUvarint(c.Data, uint64(len(value))), value...)
	c.Ends = append(c.Ends, len(c.Data))
}

// Len implements [Column].
func (c *StringColumn) Len() int { return len(c.Ends) }

// Size implements [Column].
func (c *StringColumn) Size() int { return len(c.Data) + 8*len(c.Ends) }

// Truncate implements [Column].
func (c *StringColumn) Truncate(n int) {
	c.Data = c.Data[:c.Start(n)]
	c.Ends = c.Ends[:n]
}

// AppendZeros implements [Column].
func (c *StringColumn) AppendZeros(n int) {
	start := len(c.Data)
	c.Data = vector.AppendZeros(c.Data, n)
	c.Ends = wire.Extend(c.Ends, n)
	added := c.Ends[len(c.Ends)-n:]
	for i := range added {
		added[i] = start + i + 1
	}
}

// AppendRange implements [Column].
func (c *StringColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*StringColumn)
	shift := len(c.Data) - from.Start(lo)
	c.Data = append(c.Data, from.Data[from.Start(lo):from.Start(hi)]...)
	c.Ends = wire.Extend(c.Ends, hi-lo)
	added := c.Ends[len(c.Ends)-(hi-lo):]
	for i, end := range from.Ends[lo:hi] {
		added[i] = end + shift
	}
}

func (c *StringColumn) readPrefix(*decoder) {}

func (c *StringColumn) readData(d *decoder, rows int) {
	switch {
	case c.t.Kind == KindAggregateFunction:
		c.readStates(d, rows)
	case d.Revision >= revisionStringOffsets:
		start := uint64(0)
		for _, end := range d.Offsets(nil, rows) {
			c.readBytes(d, limited.ClampInt(end-start))
			start = end
		}
	default:
		c.Data, c.Ends = d.Strings(c.Data, c.Ends, rows)
	}
}

func (c *StringColumn) readBytes(d *decoder, n int) {
	c.Data = d.Append(binary.AppendUvarint(c.Data, uint64(n)), n, 1)
	c.Ends = append(c.Ends, len(c.Data))
}

func (c *StringColumn) encode(e *encoder) func() {
	switch {
	case c.t.Kind == KindAggregateFunction:
		return func() { c.writeStates(e, 0, c.Len()) }
	case e.Revision < revisionStringOffsets:
		return func() { e.Raw(c.Data) }
	}
	return func() {
		end := 0
		for row := range c.Ends {
			end += len(c.At(row))
			e.Uint(8, uint64(end))
		}
		for row := range c.Ends {
			e.Raw(c.At(row))
		}
	}
}

func (c *StringColumn) readValue(d *decoder) {
	if c.t.Kind == KindAggregateFunction {
		c.readStates(d, 1)
	} else if d.Charge(1, 8) {
		c.readBytes(d, d.Length())
	}
}

func (c *StringColumn) writeValue(e *encoder, row int) {
	if c.t.Kind == KindAggregateFunction {
		c.writeStates(e, row, row+1)
	} else {
		e.Raw(c.Data[c.Start(row):c.Ends[row]])
	}
}
