package valuetext

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// Unwrap returns the column and row that hold a value itself, inside any
// Nullable, LowCardinality, Variant or Dynamic. The column is nil for NULL.
func Unwrap(c native.Column, row int) (native.Column, int) {
	for c.Type().Kind != native.KindNothing {
		switch column := c.(type) {
		case *native.NullableColumn:
			if column.Nulls[row] != 0 {
				return nil, 0
			}
			c = column.Values
		case *native.LowCardinalityColumn:
			if column.Keys[row] == 0 && c.Type().Nullable() {
				return nil, 0
			}
			c, row = column.Dictionary, int(column.Keys[row])
		case *native.VariantColumn:
			if column.Tags[row] == native.NullTag {
				return nil, 0
			}
			c, row = column.Members[column.Tags[row]], int(column.Positions[row])
		default:
			return c, row
		}
	}
	return nil, 0
}

// IsComposite reports whether t's text is in brackets: an array, a map or a tuple.
func IsComposite(t *native.Type) bool {
	return t.Kind >= native.KindArray && t.Kind <= native.KindQBit
}

// isBare reports whether t's text goes without quotes inside brackets.
func isBare(t *native.Type) bool {
	return t.Kind >= native.KindUInt8 && t.Kind <= native.KindDecimal || t.Kind == native.KindInterval
}

func isFloat(t *native.Type) bool {
	return t.Kind >= native.KindFloat32 && t.Kind <= native.KindBFloat16
}

func isInstant(t *native.Type) bool {
	return t.Kind >= native.KindDate && t.Kind <= native.KindDateTime64
}

// A scalarColumn is a column whose values are byte strings.
type scalarColumn interface {
	native.Column
	At(row int) []byte
}

// EnumMember returns the member with the number in cell, or nil.
func EnumMember(t *native.Type, cell []byte) *native.EnumMember {
	i, ok := slices.BinarySearchFunc(t.Enum, int16(wire.Int(cell, true)), func(m native.EnumMember, value int16) int {
		return cmp.Compare(m.Value, value)
	})
	if !ok {
		return nil
	}
	return &t.Enum[i]
}

// Paths yields a row's paths in order, each with the number of its entry or
// with the complement of its index among the typed paths.
func Paths(c *native.JSONColumn, row int) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		typed := c.Type().Names
		entry, end := c.Offsets.Start(row), c.Offsets.Start(row+1)
		for i := 0; i < len(typed) || entry < end; {
			var path string
			var place int
			if entry == end || i < len(typed) && typed[i] < c.Path(entry) {
				path, place = typed[i], ^i
				i++
			} else {
				path, place = c.Path(entry), entry
				entry++
			}
			if !yield(path, place) {
				return
			}
		}
	}
}

func hasPath(c *native.JSONColumn, row int, path string) bool {
	if _, typed := slices.BinarySearch(c.Type().Names, path); typed {
		return true
	}
	entries := c.Paths[c.Offsets.Start(row):c.Offsets.Start(row+1)]
	_, found := slices.BinarySearchFunc(entries, path, func(index uint32, path string) int {
		return strings.Compare(c.Names[index], path)
	})
	return found
}

// UnescapeKey returns the JSON key that part of a path stands for, if dots are escaped.
func UnescapeKey(key string) string { return strings.ReplaceAll(key, "%2E", ".") }
