package native

import (
	"encoding/binary"
	"errors"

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
func (c *StringColumn) Truncate(n int) { c.Data, c.Ends = c.Data[:c.Start(n)], c.Ends[:n] }

// AppendZeros implements [Column].
func (c *StringColumn) AppendZeros(n int) {
	c.Data, c.Ends = appendZeros(c.Data, n), wire.Extend(c.Ends, n)
	for i := range n {
		c.Ends[len(c.Ends)-n+i] = len(c.Data) - n + i + 1
	}
}

// AppendRange implements [Column].
func (c *StringColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*StringColumn)
	shift := len(c.Data) - from.Start(lo)
	c.Data = append(c.Data, from.Data[from.Start(lo):from.Start(hi)]...)
	for _, end := range from.Ends[lo:hi] {
		c.Ends = append(c.Ends, end+shift)
	}
}

func (c *StringColumn) readPrefix(*decoder) {}

func (c *StringColumn) readData(d *decoder, rows int) {
	switch {
	case c.t.Kind == KindAggregateFunction:
		c.readStates(d, rows)
	case d.Revision >= revisionStringOffsets:
		start := uint64(0)
		for _, end := range d.readOffsets(nil, rows) {
			c.readBytes(d, clampInt(end-start))
			start = end
		}
	default:
		c.readPrefixed(d, rows)
	}
}

// readPrefixed finds the ends of all the values that are buffered, and copies them at once.
func (c *StringColumn) readPrefixed(d *decoder, rows int) {
	for d.charge(rows, 8); rows > 0 && d.Fill(); {
		buf, base, done := d.Buffered(), len(c.Data), len(c.Ends)
		c.Ends = wire.Extend(c.Ends, min(rows, len(buf)))
		found, size := scanStrings(c.Ends[done:], buf, base)
		if c.Ends = c.Ends[:done+found]; !d.charge(size, 1) {
			return
		}
		c.Data = d.Append(c.Data, size)
		if rows -= found; rows > 0 && size < len(buf) {
			c.readBytes(d, d.length())
			rows--
		}
	}
}

func scanStrings(ends []int, buf []byte, base int) (found, size int) {
	for found < len(ends) && size < len(buf) {
		next := size + 1 + int(buf[size])
		if buf[size] >= 0x80 {
			n, prefix := binary.Uvarint(buf[size:])
			if prefix <= 0 || n > uint64(len(buf)) {
				break
			}
			next = size + prefix + int(n)
		}
		if next > len(buf) {
			break
		}
		ends[found], size = base+next, next
		found++
	}
	return found, size
}

func (c *StringColumn) readBytes(d *decoder, n int) {
	if d.charge(n, 1) {
		c.Data = d.Append(binary.AppendUvarint(c.Data, uint64(n)), n)
		c.Ends = append(c.Ends, len(c.Data))
	}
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
	} else if d.charge(1, 8) {
		c.readBytes(d, d.length())
	}
}

func (c *StringColumn) writeValue(e *encoder, row int) {
	if c.t.Kind == KindAggregateFunction {
		c.writeStates(e, row, row+1)
	} else {
		e.Raw(c.Data[c.Start(row):c.Ends[row]])
	}
}

func (c *StringColumn) check() error {
	if c.Start(c.Len()) != len(c.Data) {
		return errors.New("the last string does not end where the data does")
	}
	return nil
}
