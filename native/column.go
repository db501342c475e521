package native

import (
	"encoding/binary"

	"github.com/chnative/chnative/internal/wire"
)

// A Column holds the values of one type. Its type's [Kind] decides its form:
//
//	String, AggregateFunction   *StringColumn
//	Nullable                    *NullableColumn
//	LowCardinality              *LowCardinalityColumn
//	Array, Map, QBit            *ArrayColumn
//	Tuple                       *TupleColumn
//	Variant, Dynamic            *VariantColumn
//	JSON                        *JSONColumn
//	all others                  *FixedColumn
type Column interface {
	// Type returns the type of the values.
	Type() *Type
	// Len returns the number of rows.
	Len() int
	// Size returns about how many bytes the values take.
	Size() int
	// Truncate keeps the first n rows, and the memory for reuse. It also drops
	// what a half-appended row has left in inner columns, and the dictionary
	// entries, JSON paths and Dynamic types that came after the last one in use.
	Truncate(n int)
	// AppendZeros adds n rows of NULL, or else of zero or empty values.
	AppendZeros(n int)
	// AppendRange adds rows lo to hi of src, which must have the same type.
	AppendRange(src Column, lo, hi int)

	columnReader
	// encode writes the column's prefix, and returns what writes its data.
	encode(e *encoder) (data func())
	// readValue and writeValue use the row-wise encoding of shared variants.
	readValue(d *decoder)
	writeValue(e *encoder, row int)
}

// A columnReader fills an empty column. The prefixes of a whole type tree come
// before any of its data.
type columnReader interface {
	readPrefix(d *decoder)
	readData(d *decoder, rows int)
}

// NewColumn returns an empty column of type t.
func NewColumn(t *Type) Column {
	switch t.Kind {
	case KindString, KindAggregateFunction:
		return &StringColumn{typed: typed{t}}
	case KindNullable:
		return &NullableColumn{typed: typed{t}, Values: NewColumn(t.Elems[0])}
	case KindLowCardinality:
		return &LowCardinalityColumn{typed: typed{t}, Dictionary: NewColumn(t.Base())}
	case KindArray, KindMap, KindQBit:
		return &ArrayColumn{typed: typed{t}, Values: NewColumn(t.Element())}
	case KindTuple:
		return &TupleColumn{typed: typed{t}, Elems: newColumns(t.Elems)}
	case KindVariant, KindDynamic:
		return &VariantColumn{typed: typed{t}, Members: newColumns(t.Elems)}
	case KindJSON:
		return newJSONColumn(t)
	}
	return &FixedColumn{typed: typed{t}}
}

type typed struct{ t *Type }

// Type returns the type of the values.
func (c typed) Type() *Type { return c.t }

// columns applies a column's methods to each of its parts.
type columns []Column

func newColumns(types []*Type) []Column {
	all := make([]Column, len(types))
	for i, t := range types {
		all[i] = NewColumn(t)
	}
	return all
}

func (all columns) size() (n int) {
	for _, c := range all {
		n += c.Size()
	}
	return n
}

func (all columns) truncate(n int) {
	for _, c := range all {
		c.Truncate(n)
	}
}

func (all columns) appendZeros(n int) {
	for _, c := range all {
		c.AppendZeros(n)
	}
}

func (all columns) appendRange(src []Column, lo, hi int) {
	for i, c := range all {
		c.AppendRange(src[i], lo, hi)
	}
}

func (all columns) readPrefix(d *decoder) {
	for _, c := range all {
		c.readPrefix(d)
	}
}

func (all columns) readData(d *decoder, rows int) {
	for _, c := range all {
		c.readData(d, rows)
	}
}

func (all columns) encode(e *encoder) func() {
	parts := make([]func(), len(all))
	for i, c := range all {
		parts[i] = c.encode(e)
	}
	return inTurn(parts)
}

func inTurn(parts []func()) func() {
	return func() {
		for _, data := range parts {
			data()
		}
	}
}

// zeroSize returns the bytes that AppendZeros adds for each row.
func zeroSize(t *Type) int {
	size := max(t.Width, 1)
	switch t.Kind {
	case KindQBit:
		return 8 + t.Dimension*t.Elems[0].Width
	case KindNullable, KindTuple, KindJSON:
		for _, e := range t.Elems {
			size = clampInt(uint64(size) + uint64(zeroSize(e)))
		}
		return size
	}
	if t.Width == 0 {
		return 9
	}
	return size
}

func appendZeros[T any](s []T, n int) []T {
	s = wire.Extend(s, n)
	clear(s[len(s)-n:])
	return s
}

func appendRepeated[T any](s []T, v T, n int) []T {
	s = wire.Extend(s, n)
	for i, added := 0, s[len(s)-n:]; i < len(added); i++ {
		added[i] = v
	}
	return s
}

// readIndexes appends n numbers of width bytes and returns the largest.
func (d *decoder) readIndexes(dst []uint32, n, width int) (_ []uint32, largest uint64) {
	const piece = 4096
	for ; n > 0 && d.charge(min(n, piece), 4); n -= piece {
		raw := d.Next(min(n, piece)*width, &d.scratch)
		dst = wire.Extend(dst, len(raw)/width)
		out := dst[len(dst)-len(raw)/width:]
		largest = max(largest, widen(out, raw, width))
	}
	return dst, largest
}

// widen fills out with the numbers of width bytes in raw, and returns the largest.
func widen(out []uint32, raw []byte, width int) (largest uint64) {
	switch width {
	case 1:
		for i, v := range raw[:len(out)] {
			out[i], largest = uint32(v), max(largest, uint64(v))
		}
	case 2:
		for i := range out {
			v := binary.LittleEndian.Uint16(raw[2*i:])
			out[i], largest = uint32(v), max(largest, uint64(v))
		}
	default:
		for i := range out {
			v := uint64(wire.Int(raw[i*width:(i+1)*width], false))
			out[i], largest = uint32(v), max(largest, v)
		}
	}
	return largest
}

// indexWidth returns the bytes needed to tell count things apart.
func indexWidth(count int) int {
	switch {
	case count <= 1<<8:
		return 1
	case count <= 1<<16:
		return 2
	}
	return 4
}

// indexes writes numbers of width bytes, with limit in place of any above it.
func (e *encoder) indexes(indexes []uint32, width int, limit uint32) {
	e.Buf = wire.Extend(e.Buf, len(indexes)*width)
	out := e.Buf[len(e.Buf)-len(indexes)*width:]
	switch width {
	case 1:
		for i, v := range indexes {
			out[i] = byte(min(v, limit))
		}
	case 2:
		for i, v := range indexes {
			binary.LittleEndian.PutUint16(out[2*i:], uint16(min(v, limit)))
		}
	default:
		for i, v := range indexes {
			binary.LittleEndian.PutUint32(out[4*i:], min(v, limit))
		}
	}
}
