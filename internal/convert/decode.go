package convert

import (
	"bytes"
	"database/sql"
	"reflect"

	"github.com/chnative/chnative/native"
)

// compileDecoder peels off what is around the value on either side: NULL,
// pointers, interfaces and dictionaries. If nulls is false, the caller has
// dealt with the rows that are NULL.
func compileDecoder(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	switch {
	case pointsToItself(g):
		return nil, errMismatch(t, g)
	case g.Kind() == reflect.Pointer:
		return decodePointers(t, g.Elem(), style, nulls)
	case isNullStruct(g):
		return decodeNullStructs(t, g, style, nulls)
	case isScanner(g):
		return decodeScanners(t, g)
	case nulls:
		values, err := compileDecoder(t, g, style, false)
		if g.Kind() == reflect.Interface || g.Kind() == reflect.Slice || g.Kind() == reflect.Map || g == variantType {
			return skipNulls(values), err
		}
		return refuseNulls(values), err
	}
	switch t.Kind {
	case native.KindNothing:
		return func(s *state, c native.Column, lo, _ int, _ cursor) error { return refuse(s, c, lo, errNull) }, nil
	case native.KindNullable:
		values, err := compileDecoder(t.Elems[0], g, style, false)
		return func(s *state, c native.Column, lo, hi int, dst cursor) error {
			return values(s, c.(*native.NullableColumn).Values, lo, hi, dst)
		}, err
	case native.KindVariant, native.KindDynamic:
		return decodeVariants(g, style), nil
	}
	switch {
	case g == variantType:
		return decodeWithType(t, style)
	case isAny(g):
		return decodeBoxed(t, naturalType(t.Base(), style), max(style, typed))
	}
	switch t.Kind {
	case native.KindLowCardinality:
		return decodeDictionary(t.Base(), g, style)
	case native.KindArray, native.KindMap, native.KindQBit:
		return decodeLists(t, g, style)
	case native.KindTuple:
		return decodeTuples(t, g, style)
	case native.KindJSON:
		return decodeJSON(t, g, style)
	}
	return decodeScalars(t, g)
}

// nullsOf returns 1 for each NULL among rows lo to hi, and 0 for the others. It may use buffer.
func nullsOf(c native.Column, lo, hi int, buffer []byte) []byte {
	if c, ok := c.(*native.NullableColumn); ok && c.Values.Type().Kind != native.KindNothing {
		return c.Nulls[lo:hi]
	}
	for row := lo; row < hi; row++ {
		if buffer = append(buffer, 0); isNull(c, row) {
			buffer[row-lo] = 1
		}
	}
	return buffer
}

func isNull(c native.Column, row int) bool {
	switch c := c.(type) {
	case *native.NullableColumn:
		return c.Nulls[row] != 0 || isNull(c.Values, row)
	case *native.LowCardinalityColumn:
		return c.Keys[row] == 0 && c.Type().Nullable()
	case *native.VariantColumn:
		return c.Tags[row] == native.NullTag
	}
	return c.Type().Kind == native.KindNothing
}

// skipNulls leaves the Go values of NULL rows alone.
//
//go:noinline
func skipNulls(values decoder) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		nulls := nullsOf(c, lo, hi, make([]byte, 0, 64))
		for start := 0; start < len(nulls); start++ {
			end := start
			for end < len(nulls) && nulls[end] == 0 {
				end++
			}
			if end > start {
				if err := values(s, c, lo+start, lo+end, dst.from(start)); err != nil {
					return err
				}
			}
			start = end
		}
		return nil
	}
}

//go:noinline
func refuseNulls(values decoder) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		if i := bytes.IndexByte(nullsOf(c, lo, hi, make([]byte, 0, 64)), 1); i >= 0 {
			return refuse(s, c, lo+i, errNull)
		}
		return values(s, c, lo, hi, dst)
	}
}

// decodeAroundNulls decodes the rows that are not NULL, and may leave anything in the others.
func decodeAroundNulls(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := compileDecoder(t, g, style, false)
	careful := skipNulls(values)
	switch {
	case !nulls:
		return values, err
	case !isSimple(g) || t.Base().Kind > native.KindString:
		return careful, err
	}
	// What stands in for NULL nearly always converts, so one call does it all.
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		if values(s, c, lo, hi, dst) == nil {
			return nil
		}
		return careful(s, c, lo, hi, dst)
	}, err
}

// isSimple reports whether g is flat and converts without calling the user's code.
func isSimple(g reflect.Type) bool {
	return memoryOf(g).flat && (isLibraryValue(g) || !convertsItself(g))
}

// isLeaf reports whether g is simple, or a pointer to that.
func isLeaf(g reflect.Type) bool {
	return isSimple(g) || g.Kind() == reflect.Pointer && isSimple(g.Elem())
}

// inSlabs decodes a slab's worth of rows at a time into new memory, and hands each to place.
//
//go:noinline
func inSlabs(g reflect.Type, values decoder, place func(c native.Column, lo, hi int, dst, slab cursor)) decoder {
	m := memoryOf(g)
	most := m.perSlab()
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		perSlab := most
		if hi-lo > 1 {
			perSlab = min(most, sharing(c.Len(), c.Size()))
		}
		for start := lo; start < hi; start += perSlab {
			end := min(start+perSlab, hi)
			slab := m.alloc(end - start)
			if err := values(s, c, start, end, slab); err != nil {
				return err
			}
			place(c, start, end, dst.from(start-lo), slab)
		}
		return nil
	}
}

func decodePointers(t *native.Type, elem reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := decodeAroundNulls(t, elem, style, nulls)
	return inSlabs(elem, values, func(c native.Column, lo, hi int, dst, slab cursor) {
		var flags []byte
		if nulls {
			flags = nullsOf(c, lo, hi, make([]byte, 0, 64))
		}
		for i := range hi - lo {
			if flags == nil || flags[i] == 0 {
				dst.setPointer(i, slab.from(i))
			}
		}
	}), err
}

func decodeNullStructs(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := decodeAroundNulls(t, g.Field(0).Type, style, nulls)
	m, validOffset := memoryOf(g.Field(0).Type), g.Field(1).Offset
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		var flags []byte
		if nulls {
			flags = nullsOf(c, lo, hi, make([]byte, 0, 64))
		}
		err := values(s, c, lo, hi, dst)
		for i := range hi - lo {
			if flags == nil || flags[i] == 0 {
				*at[bool](dst.field(validOffset), i) = true
			} else {
				m.set(dst, i, m.zero, 0)
			}
		}
		return err
	}, err
}

// decodeBoxed decodes into interfaces, as values of type g.
func decodeBoxed(t *native.Type, g reflect.Type, style style) (decoder, error) {
	values, err := compileDecoder(t, g, style, false)
	if isAny(g) {
		return values, err
	}
	boxing := boxingOf(g)
	return inSlabs(g, values, func(_ native.Column, lo, hi int, dst, slab cursor) {
		for i := range hi - lo {
			boxing.box(dst, i, slab.from(i))
		}
	}), err
}

func decodeScanners(t *native.Type, g reflect.Type) (decoder, error) {
	values, err := driverDecoder(t)
	scanners := addresserOf(g)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		boxes := make([]any, hi-lo)
		if err := values(s, c, lo, hi, over(boxes)); err != nil {
			return err
		}
		for i, value := range boxes {
			if err := scanners.pointer(dst, i).(sql.Scanner).Scan(widen(value)); err != nil {
				return refuse(s, c, lo+i, err)
			}
		}
		return nil
	}, err
}

type dictionaryKey struct {
	column native.Column
	goType reflect.Type
}

// decodeDictionary converts each entry once for a block, if rows can share the result.
func decodeDictionary(t *native.Type, g reflect.Type, style style) (decoder, error) {
	values, err := compileDecoder(t, g, style, false)
	m, shareable := memoryOf(g), isSimple(g)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(*native.LowCardinalityColumn)
		if shareable {
			if entries := s.dictionary(column.Dictionary, g, m, values); entries.p != nil {
				m.gather(dst, entries, column.Keys[lo:hi])
				return nil
			}
		}
		for i, key := range column.Keys[lo:hi] {
			if err := values(s, column.Dictionary, int(key), int(key)+1, dst.from(i)); err != nil {
				return atRow(err, lo+i)
			}
		}
		return nil
	}, err
}

// dictionary returns the zero cursor if an entry, which no row need use, does not convert.
func (s *state) dictionary(c native.Column, g reflect.Type, m *memory, values decoder) cursor {
	key := dictionaryKey{c, g}
	entries, ok := s.dictionaries[key]
	if !ok {
		if entries = m.alloc(c.Len()); values(s, c, 0, c.Len(), entries) != nil {
			entries = cursor{}
		}
		if s.dictionaries == nil {
			s.dictionaries = map[dictionaryKey]cursor{}
		}
		s.dictionaries[key] = entries
	}
	return entries
}

// startBlock forgets what was learnt about the previous block.
func (s *state) startBlock(b *native.Block) {
	clear(s.dictionaries)
	s.setZone(b.TimeZone)
}
