package native

import (
	"math/bits"

	"github.com/chnative/chnative/internal/vector"
)

// placeholder is the byte that stands for a row of Nothing or Tuple().
const placeholder = '0'

// A FixedColumn holds values of [Type.Width] bytes each.
type FixedColumn struct {
	typed
	// Data is the values exactly as the wire has them.
	Data []byte
}

// At returns the bytes of a row.
func (c *FixedColumn) At(row int) []byte {
	return c.Data[row*c.t.Width : (row+1)*c.t.Width]
}

// Append adds a row, which must be [Type.Width] bytes long.
func (c *FixedColumn) Append(value []byte) { c.Data = append(c.Data, value...) }

// Len implements [Column].
func (c *FixedColumn) Len() int {
	if width := uint(c.t.Width); width&(width-1) == 0 {
		return len(c.Data) >> bits.TrailingZeros(width) // division is slow enough to show
	}
	return len(c.Data) / c.t.Width
}

// Size implements [Column].
func (c *FixedColumn) Size() int { return len(c.Data) }

// Truncate implements [Column].
func (c *FixedColumn) Truncate(n int) { c.Data = c.Data[:n*c.t.Width] }

// AppendZeros implements [Column].
func (c *FixedColumn) AppendZeros(n int) {
	c.Data = vector.AppendZeros(c.Data, n*c.t.Width)
}

// AppendRange implements [Column].
func (c *FixedColumn) AppendRange(src Column, lo, hi int) {
	c.Append(src.(*FixedColumn).Data[lo*c.t.Width : hi*c.t.Width])
}

func (c *FixedColumn) readPrefix(*decoder) {}

func (c *FixedColumn) readData(d *decoder, rows int) {
	start := len(c.Data)
	c.Data = d.Append(c.Data, rows, c.t.Width)
	if c.t.Kind == KindBool {
		vector.NormalizeFlags(c.Data[start:])
	}
}

func (c *FixedColumn) encode(e *encoder) func() {
	if c.t.Kind == KindNothing {
		return func() { e.Buf = vector.AppendRepeated(e.Buf, placeholder, len(c.Data)) }
	}
	return func() { e.Raw(c.Data) }
}

func (c *FixedColumn) readValue(d *decoder) {
	if c.t.Kind == KindNothing {
		d.Failf("Nothing has no values")
	}
	c.readData(d, 1)
}

func (c *FixedColumn) writeValue(e *encoder, row int) { e.Raw(c.At(row)) }
