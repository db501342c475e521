package native

import (
	"encoding/binary"
	"math"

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
		for _, end := range d.readOffsets(nil, rows) {
			c.readBytes(d, clampInt(end-start))
			start = end
		}
	default:
		c.readPrefixed(d, rows)
	}
}

// readPrefixed copies about as many bytes as the values should take, and then finds their ends.
func (c *StringColumn) readPrefixed(d *decoder, rows int) {
	first, start := len(c.Ends), len(c.Data)
	end, lacking := start, 0
	for d.charge(rows, 8); rows > 0 && d.Err() == nil; {
		const least, most = 64, 1 << 30
		average := (end-start)/(len(c.Ends)-first+1) + 1
		c.Data = d.Guess(c.Data, max(min(lacking, most), min(rows, most/average)*average, least))
		done, before := len(c.Ends), end
		c.Ends = wire.Extend(c.Ends, min(rows, len(c.Data)-end))
		found, next := scanStrings(c.Ends[done:], c.Data, end)
		c.Ends = c.Ends[:done+found]
		rows, end = rows-found, c.Start(len(c.Ends))
		switch lacking = next - len(c.Data); {
		case next < 0:
			d.Failf("VarUInt overflows 64 bits")
		case d.charge(end-before, 1) && next-end > d.budget:
			d.charge(next-end, 1)
		}
	}
	if d.Err() == nil {
		d.Unread(c.Data[end:])
	}
	c.Data = c.Data[:end]
}

// scanStrings fills ends with those of the whole values in data from start. If
// the next value is cut short, it also returns where that will end, at the
// least; that is negative if its length is no VarUInt.
func scanStrings(ends []int, data []byte, start int) (found, next int) {
	for next = start; found < len(ends) && next < len(data); found++ {
		if size := int(data[next]); size < 0x80 {
			next += 1 + size
		} else if size, prefix := binary.Uvarint(data[next:]); prefix > 0 {
			next = clampInt(uint64(next+prefix) + min(size, math.MaxInt))
		} else if prefix == 0 {
			return found, len(data) + 1
		} else {
			return found, -1
		}
		if next > len(data) {
			break
		}
		ends[found] = next
	}
	return found, next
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
