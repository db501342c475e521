package native

import (
	"cmp"
	"math"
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

// inTurn returns a function that calls each of parts.
func inTurn(parts []func()) func() {
	return func() {
		for _, data := range parts {
			data()
		}
	}
}

// zeroSize returns the bytes that AppendZeros adds for each row.
func zeroSize(t *Type) int {
	size := uint64(1)
	switch t.Kind {
	case KindQBit:
		size = 8 + uint64(t.Dimension)*uint64(t.Elems[0].Width)
	case KindLowCardinality:
		size = 4 + 4*uint64(t.Base().Width) // the first also makes a dictionary and its index
	case KindJSON:
		size = 8
		fallthrough
	case KindNullable, KindTuple:
		for _, e := range t.Elems {
			size += uint64(zeroSize(e))
		}
	default:
		size = uint64(cmp.Or(t.Width, 9))
	}
	return int(min(size, math.MaxInt32))
}

// appendZero adds the zero that the row-wise encoding has no bytes for.
func (d *decoder) appendZero(c Column) {
	if d.Grow(1, zeroSize(c.Type())) {
		c.AppendZeros(1)
	}
}
