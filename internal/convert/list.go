package convert

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/native"
)

// rowOf returns the row that an element belongs to.
func rowOf(offsets native.Offsets, element int) int {
	row, _ := slices.BinarySearch(offsets, uint64(element)+1)
	return row
}

// rowsWithin returns the end of the longest run of rows from lo, at least one,
// that has at most limit elements.
func rowsWithin(offsets native.Offsets, lo, hi, limit int) int {
	return lo + max(rowOf(offsets[lo:hi], offsets.Start(lo)+limit), 1)
}

// decodeLists decodes Array, Map and QBit.
func decodeLists(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if t.Kind == native.KindMap && g.Kind() == reflect.Map {
		return decodeMaps(t, g, style)
	}
	if g.Kind() != reflect.Slice && g.Kind() != reflect.Array {
		return nil, errMismatch(t, g)
	}
	elements, err := compileDecoder(t.Element(), g.Elem(), style, t.Element().Nullable())
	if g.Kind() == reflect.Slice {
		return decodeSlices(g.Elem(), elements), err
	}
	size := g.Elem().Size()
	return decodeInPlace(elements, func(dst cursor, i int) (cursor, int) { return cursor{dst.from(i).p, size}, g.Len() }), err
}

//go:noinline
func decodeSlices(elem reflect.Type, elements decoder) decoder {
	m := memoryOf(elem)
	most := m.perSlab()
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column, perSlab := c.(*native.ArrayColumn), most
		if hi-lo > 1 {
			perSlab = min(most, sharing(column.Values.Len(), column.Values.Size()))
		}
		for row := lo; row < hi; {
			end := rowsWithin(column.Offsets, row, hi, perSlab)
			first, last := column.Offsets.Start(row), column.Offsets.Start(end)
			var slab cursor
			if last > first {
				slab = m.alloc(last - first)
				if err := elements(s, column.Values, first, last, slab); err != nil {
					return moved(err, func(element int) int { return rowOf(column.Offsets, element) })
				}
			}
			for start := first; row < end; row++ {
				next := int(column.Offsets[row])
				dst.setSlice(row-lo, slab, start-first, next-start)
				start = next
			}
		}
		return nil
	}
}

// decodeInPlace fills lists that exist already, and so have a length to match.
//
//go:noinline
func decodeInPlace(elements decoder, list func(dst cursor, i int) (cursor, int)) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.ArrayColumn)
		for row := lo; row < hi; row++ {
			first, last := column.Offsets.Start(row), column.Offsets.Start(row+1)
			if room, n := list(dst, row-lo); n != last-first {
				return refuse(s, c, row, fmt.Errorf("it has %d elements, not %d", last-first, n))
			} else if n > 0 {
				if err := elements(s, column.Values, first, last, room); err != nil {
					return atRow(err, row)
				}
			}
		}
		return nil
	}
}

func encodeLists(t *native.Type, g reflect.Type) (encoder, error) {
	if t.Kind == native.KindMap && g.Kind() == reflect.Map {
		return encodeMaps(t, g)
	}
	if g.Kind() != reflect.Slice && g.Kind() != reflect.Array {
		return nil, errMismatch(t, g)
	}
	elements, err := compileEncoder(t.Element(), g.Elem())
	return encodeElements(t, g, elements), err
}

//go:noinline
func encodeElements(t *native.Type, g reflect.Type, elements encoder) encoder {
	size, fixed := g.Elem().Size(), g.Kind() == reflect.Array
	return func(s *state, c native.Column, src cursor, n int) error {
		column := c.(*native.ArrayColumn)
		end := column.Offsets.Start(len(column.Offsets))
		for i := range n {
			list, count := cursor{src.from(i).p, size}, 0
			if fixed {
				count = g.Len()
			} else {
				list, count = src.elements(i, size)
			}
			if t.Kind == native.KindQBit && count != t.Dimension {
				return reject(i, src.value(g, i).Interface(), fmt.Errorf("it needs %d elements", t.Dimension))
			}
			if count > 0 {
				if err := elements(s, column.Values, list, count); err != nil {
					return inside(err, i)
				}
			}
			end += count
			column.Offsets = append(column.Offsets, uint64(end))
		}
		return nil
	}
}
