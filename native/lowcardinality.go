package native

import (
	"math"
	"math/bits"

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/lookup"
	"github.com/chnative/chnative/internal/vector"
)

const (
	dictionaryVersion = 1

	// The bits of the word before each block's dictionary.
	keyWidthMask     = 0xff
	globalDictionary = 0x100
	additionalKeys   = 0x200
	updateDictionary = 0x400
)

// A LowCardinalityColumn holds each distinct value once.
type LowCardinalityColumn struct {
	typed
	// Dictionary is a *StringColumn or a *FixedColumn, never Nullable.
	Dictionary Column
	// Keys has each row's index in Dictionary. If the type is nullable, 0 is NULL.
	Keys []uint32

	// index has the keys of the first indexed entries.
	index   lookup.Table
	indexed int
	used    vector.HighWater // of Keys
}

// A dictionary is either kind of column that Dictionary can be.
type dictionary interface {
	Column
	At(row int) []byte
	Append(value []byte)
}

// Append adds a row, given as the bytes that Dictionary holds for it.
func (c *LowCardinalityColumn) Append(value []byte) {
	c.Keys = append(c.Keys, c.Key(value))
}

// Key returns the index of value in Dictionary, where it adds it if need be.
func (c *LowCardinalityColumn) Key(value []byte) uint32 {
	if key, ok := c.index.Find(value); ok {
		return key
	}
	dict := c.Dictionary.(dictionary)
	c.indexed = max(c.indexed, c.reserve())
	if c.indexed < dict.Len() {
		for ; c.indexed < dict.Len(); c.indexed++ {
			c.index.Set(dict.At(c.indexed), uint32(c.indexed))
		}
		return c.Key(value)
	}
	key := uint32(c.indexed)
	dict.Append(value)
	c.index.Set(value, key)
	c.indexed++
	return key
}

// reserve starts the dictionary as the server expects, with NULL if the type
// has it and then the zero value. It returns the first key that is not NULL.
func (c *LowCardinalityColumn) reserve() int {
	first := c.firstKey()
	if c.Dictionary.Len() == 0 {
		c.Dictionary.AppendZeros(first + 1)
	}
	return first
}

// firstKey returns the first key that is not NULL.
func (c *LowCardinalityColumn) firstKey() int {
	if c.t.Nullable() {
		return 1
	}
	return 0
}

// Len implements [Column].
func (c *LowCardinalityColumn) Len() int { return len(c.Keys) }

// Size implements [Column].
func (c *LowCardinalityColumn) Size() int { return 4*len(c.Keys) + c.Dictionary.Size() }

// Truncate implements [Column].
func (c *LowCardinalityColumn) Truncate(n int) {
	c.Keys = c.Keys[:n]
	keep := c.used.After(c.Keys)
	if n == 0 {
		c.index.Reset()
		c.indexed = 0
	} else {
		keep = max(keep, c.firstKey()+1)
	}
	for dict := c.Dictionary.(dictionary); c.indexed > keep; c.indexed-- {
		c.index.Delete(dict.At(c.indexed - 1))
	}
	c.Dictionary.Truncate(min(keep, c.Dictionary.Len()))
}

// AppendZeros implements [Column].
func (c *LowCardinalityColumn) AppendZeros(n int) {
	var key uint32
	if c.reserve() == 0 {
		key = c.Key(make([]byte, c.t.Base().Width))
	}
	c.Keys = vector.AppendRepeated(c.Keys, key, n)
}

// AppendRange implements [Column].
func (c *LowCardinalityColumn) AppendRange(src Column, lo, hi int) {
	from := src.(*LowCardinalityColumn)
	start := len(c.Keys)
	c.Keys = append(c.Keys, from.Keys[lo:hi]...)
	c.adoptKeys(c.Keys[start:], from)
}

// adoptKeys turns keys of another column's dictionary into keys of c's.
func (c *LowCardinalityColumn) adoptKeys(keys []uint32, from *LowCardinalityColumn) {
	if len(keys) == 0 {
		return
	}
	first := uint32(c.reserve())
	dict := from.Dictionary.(dictionary)
	vector.Renumber(keys, dict.Len(), func(key uint32) uint32 {
		if key < first {
			return 0
		}
		return c.Key(dict.At(int(key)))
	})
}

func (c *LowCardinalityColumn) isNull(row int) bool {
	return c.Keys[row] == 0 && c.t.Nullable()
}

// Plain returns a copy of the column without LowCardinality.
func (c *LowCardinalityColumn) Plain() Column {
	plain := NewColumn(c.t.Elems[0])
	values := plain
	if nullable, ok := plain.(*NullableColumn); ok {
		values = nullable.Values
		for _, key := range c.Keys {
			nullable.Nulls = append(nullable.Nulls, 1-byte(min(key, 1)))
		}
	}
	gather(values, c.Dictionary, c.Keys)
	return plain
}

func (c *LowCardinalityColumn) readPrefix(d *decoder) {
	if version := d.Uint(8); version != dictionaryVersion {
		d.Failf("unknown LowCardinality version %d", version)
	}
}

func (c *LowCardinalityColumn) readData(d *decoder, rows int) {
	if rows == 0 {
		return
	}
	flags := d.Uint(8)
	switch {
	case flags&globalDictionary != 0:
		d.Failf("LowCardinality cannot use a global dictionary")
	case flags&keyWidthMask > 3 || flags&^(keyWidthMask|updateDictionary) != additionalKeys:
		d.Failf("invalid LowCardinality flags 0x%x", flags)
	}
	size := d.Uint(8)
	// A dictionary keeps the length-prefixed layout at every revision.
	if text, ok := c.Dictionary.(*StringColumn); ok {
		text.Data, text.Ends = d.Strings(text.Data, text.Ends, limited.ClampInt(size))
	} else {
		c.Dictionary.readData(d, limited.ClampInt(size))
	}
	if keys := d.Uint(8); keys != uint64(rows) {
		d.Failf("LowCardinality has %d keys for %d rows", keys, rows)
	}
	var largest uint64
	c.Keys, largest = d.Indexes(c.Keys, rows, 1<<(flags&3))
	if largest >= size {
		d.Failf("LowCardinality key %d is outside its dictionary of %d", largest, size)
	}
}

func (c *LowCardinalityColumn) encode(e *encoder) func() {
	e.Uint(8, dictionaryVersion)
	return func() {
		if len(c.Keys) == 0 {
			return
		}
		width := vector.IndexWidth(c.Dictionary.Len())
		e.Uint(8, additionalKeys|updateDictionary|uint64(bits.TrailingZeros(uint(width))))
		e.Uint(8, uint64(c.Dictionary.Len()))
		c.Dictionary.encode(&encoder{Writer: e.Writer, failure: e.failure})()
		e.Uint(8, uint64(len(c.Keys)))
		e.indexes(c.Keys, width, math.MaxUint32)
	}
}

func (c *LowCardinalityColumn) readValue(d *decoder) {
	if c.t.Nullable() && d.Byte() != 0 {
		if c.Dictionary.Len() > 0 {
			c.Keys = append(c.Keys, 0)
		} else {
			d.appendZero(c)
		}
		return
	}
	size := c.t.Base().Width
	if size == 0 {
		size = d.Length()
	}
	value := d.Borrow(size, 1)
	if d.Charge(1, 4) {
		c.Append(value)
	}
}

func (c *LowCardinalityColumn) writeValue(e *encoder, row int) {
	if c.t.Nullable() {
		e.Bool(c.isNull(row))
	}
	if !c.isNull(row) {
		c.Dictionary.writeValue(e, int(c.Keys[row]))
	}
}
