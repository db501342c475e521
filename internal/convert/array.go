package convert

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// encodeArrays encodes slices and arrays as Array, QBit, or the entries of a Map.
func encodeArrays(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	if !gotype.IsList(g) {
		return nil, errMismatch(t, g)
	}
	elements, err := compileEncoder(t.Element(), g.Elem())
	if err != nil {
		return nil, err
	}
	return encodeElements(t, elements), nil
}

//go:noinline
func encodeElements(t *native.Type, elements *EncodePlan) *EncodePlan {
	isVector := t.Kind == native.KindQBit
	exact, orZero := elements.encode, elements.EncodeOrZero
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		encode := exact
		if s.FromJSON {
			encode = orZero
		}
		column := c.(*native.ArrayColumn)
		end := column.Offsets.Start(len(column.Offsets))
		for i := range src.Len() {
			list := src.Elements(i)
			if isVector && list.Len() != t.Dimension {
				return encodeError(src, i, errLength(t.Dimension))
			}
			if list.Len() > 0 {
				if err := encode(s, column.Values, list); err != nil {
					return inside(err, i)
				}
			}
			end += list.Len()
			column.Offsets = append(column.Offsets, uint64(end))
		}
		return nil
	}, elements)
	plan.CanFail = plan.CanFail || isVector
	return plan
}

func errLength(elements int) error { return fmt.Errorf("it needs %d elements", elements) }

// decodeArrays is the counterpart of encodeArrays.
func decodeArrays(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if !gotype.IsList(g) {
		return nil, errMismatch(t, g)
	}
	elements, err := compileDecoder(t.Element(), g.Elem(), style)
	if g.Kind() == reflect.Slice {
		return decodeSlices(elements), err
	}
	return decodeInPlace(elements), err
}

// rowOf returns the row that an element belongs to.
func rowOf(offsets native.Offsets, element int) int {
	row, _ := slices.BinarySearch(offsets, uint64(element)+1)
	return row
}

// atRowOf moves a decoder's error from an element to its row.
func atRowOf(err error, offsets native.Offsets) error {
	return atRow(err, rowOf(offsets, AsCell(err).Row))
}

// rowsWithin returns the end of the longest run of rows from lo, at least one,
// that has at most limit elements.
func rowsWithin(offsets native.Offsets, lo, hi, limit int) int {
	return lo + max(rowOf(offsets[lo:hi], offsets.Start(lo)+limit), 1)
}

// decodeSlices cuts the slices of many rows from one slab.
func decodeSlices(elements decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(*native.ArrayColumn)
		elem := dst.Type().Elem()
		most := 1
		if dst.Len() > 1 {
			most = slabLength(column.Values, elem.Size())
		}
		for row, last := first, first+dst.Len(); row < last; {
			end := rowsWithin(column.Offsets, row, last, most)
			base := column.Offsets.Start(row)
			slab := elem.New(column.Offsets.Start(end) - base)
			if slab.Len() > 0 {
				if err := elements(s, column.Values, base, slab); err != nil {
					return atRowOf(err, column.Offsets)
				}
			}
			dst.Range(row-first, end-first).SetSlices(slab, base, column.Offsets[row:end])
			row = end
		}
		return nil
	}
}

// decodeInPlace fills lists that exist already, and so have a length to match.
//
//go:noinline
func decodeInPlace(elements decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(*native.ArrayColumn)
		for i := range dst.Len() {
			row := first + i
			list := dst.Elements(i)
			start := column.Offsets.Start(row)
			if n := int(column.Offsets[row]) - start; n != list.Len() {
				return decodeError(s, c, row, fmt.Errorf("it has %d elements, not %d", n, list.Len()))
			}
			if list.Len() == 0 {
				continue
			}
			if err := elements(s, column.Values, start, list); err != nil {
				return atRow(err, row)
			}
		}
		return nil
	}
}
