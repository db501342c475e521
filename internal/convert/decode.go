package convert

import (
	"bytes"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

func compileDecoder(t *native.Type, g reflect.Type, style style) (decoder, error) {
	return decodeNullable(t, g, style, t.Nullable())
}

// decodeNullable peels off what can stand for NULL in the Go value.
// If nulls is false, the caller has dealt with the rows that are NULL.
func decodeNullable(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	switch {
	case gotype.PointsToItself(g):
		return nil, errMismatch(t, g)
	case g.Kind() == reflect.Pointer:
		return decodePointers(t, g.Elem(), style, nulls)
	case gotype.IsNullStruct(g):
		return decodeNullStructs(t, g, style, nulls)
	case gotype.IsScanner(g):
		return decodeScanners(t)
	}
	values, err := decodeValues(t, g, style)
	switch kind := g.Kind(); {
	case err != nil || !nulls:
		return values, err
	case kind == reflect.Interface, kind == reflect.Slice, kind == reflect.Map, g == gotype.VariantType:
		return skipNulls(values), nil
	}
	return refuseNulls(values), nil
}

// decodeValues compiles for rows that are not NULL.
func decodeValues(t *native.Type, g reflect.Type, style style) (decoder, error) {
	switch t.Kind {
	case native.KindNothing:
		return func(s *State, c native.Column, first int, _ mem.Cursor) error {
			return decodeError(s, c, first, errNull)
		}, nil
	case native.KindNullable:
		values, err := decodeValues(t.Elems[0], g, style)
		return func(s *State, c native.Column, first int, dst mem.Cursor) error {
			return values(s, c.(*native.NullableColumn).Values, first, dst)
		}, err
	case native.KindVariant, native.KindDynamic:
		return decodeVariants(g, style), nil
	}
	switch {
	case g == gotype.VariantType:
		return decodeWithType(t, style)
	case gotype.IsAny(g):
		return decodeInterfaces(t, style)
	}
	switch t.Kind {
	case native.KindLowCardinality:
		return decodeDictionary(t.Base(), g, style)
	case native.KindArray, native.KindMap, native.KindQBit, native.KindTuple:
		return decodeComposites(t, g, style)
	case native.KindJSON:
		return decodeJSON(t, g, style)
	}
	return decodeScalars(t, g)
}

// decodeComposites is the counterpart of encodeComposites.
func decodeComposites(t *native.Type, g reflect.Type, style style) (decode decoder, err error) {
	switch {
	case g == rawMessageType:
		return decodeRawJSON(), nil
	case isCompositeText(t, g):
		return decodeAsText(t, g), nil
	case t.Kind == native.KindTuple:
		decode, err = decodeTuples(t, g, style)
	case t.Kind == native.KindMap && g.Kind() == reflect.Map:
		decode, err = decodeMaps(t, g, style)
	default:
		decode, err = decodeArrays(t, g, style)
	}
	if err != nil && gotype.ClassOf(g) == gotype.Other && gotype.ReadsText(g) && !gotype.IsRecord(g) {
		return decodeAsText(t, g), nil
	}
	return decode, err
}

// nullsOf returns 1 for each NULL among n rows, and 0 for the others. It may use buffer.
func nullsOf(c native.Column, first, n int, buffer []byte) []byte {
	if c, ok := c.(*native.NullableColumn); ok && c.Values.Type().Kind != native.KindNothing {
		return c.Nulls[first : first+n]
	}
	buffer = append(buffer, make([]byte, n)...)
	switch c := c.(type) {
	case *native.LowCardinalityColumn:
		for i, key := range c.Keys[first : first+n] {
			buffer[i] = flag(key == 0)
		}
	case *native.VariantColumn:
		for i, tag := range c.Tags[first : first+n] {
			buffer[i] = flag(tag == native.NullTag)
		}
	default: // Nothing
		for i := range buffer {
			buffer[i] = 1
		}
	}
	return buffer
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// skipNulls leaves the Go values of NULL rows alone.
//
//go:noinline
func skipNulls(values decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		nulls := nullsOf(c, first, dst.Len(), make([]byte, 0, 64))
		for start := 0; start < len(nulls); {
			end := start
			for end < len(nulls) && nulls[end] == 0 {
				end++
			}
			if end > start {
				if err := values(s, c, first+start, dst.Range(start, end)); err != nil {
					return err
				}
			}
			start = end + 1
		}
		return nil
	}
}

func refuseNulls(values decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		if i := bytes.IndexByte(nullsOf(c, first, dst.Len(), make([]byte, 0, 64)), 1); i >= 0 {
			return decodeError(s, c, first+i, errNull)
		}
		return values(s, c, first, dst)
	}
}

// decodeAroundNulls decodes the rows that are not NULL, and may leave anything in the others.
func decodeAroundNulls(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := decodeNullable(t, g, style, false)
	if err != nil || !nulls {
		return values, err
	}
	skipping := skipNulls(values)
	if !isSimple(g) || t.Base().Kind > native.KindString {
		return skipping, nil
	}
	// What stands in for NULL nearly always converts, so one call does it all.
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		if values(s, c, first, dst) == nil {
			return nil
		}
		dst.Clear()
		return skipping(s, c, first, dst)
	}, nil
}

//go:noinline
func decodeNullStructs(t *native.Type, g reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := decodeAroundNulls(t, g.Field(0).Type, style, nulls)
	value := mem.TypeOf(g).Field(0)
	valid := mem.TypeOf(g).Field(1)
	zero := value.Type().New(1)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		var flags []byte
		if nulls {
			flags = nullsOf(c, first, dst.Len(), make([]byte, 0, 64))
		}
		targets := dst.Field(value)
		err := values(s, c, first, targets)
		isValid := mem.View[bool](dst.Field(valid))
		for i := range isValid.Len() {
			if flags == nil || flags[i] == 0 {
				*isValid.At(i) = true
			} else {
				targets.Set(i, zero, 0)
			}
		}
		return err
	}, err
}

// slabBytes bounds the allocations that decoded rows share, so that a row that
// is kept holds on to little else.
const slabBytes = 32 << 10

// slabLength returns how many values of c may share an allocation in which each takes
// size bytes. Whoever keeps one of them also keeps what the others point to.
func slabLength(c native.Column, size int) int {
	return max(slabBytes/max(size, c.Size()/max(c.Len(), 1), 1), 1)
}

// decodeInSlabs decodes a slab's worth of rows at a time into new memory, and hands each to place.
func decodeInSlabs(t *mem.Type, values decoder, place func(c native.Column, first int, dst, slab mem.Cursor)) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		most := 1
		if dst.Len() > 1 {
			most = slabLength(c, t.Size())
		}
		for start := 0; start < dst.Len(); start += most {
			end := min(start+most, dst.Len())
			slab := t.New(end - start)
			if err := values(s, c, first+start, slab); err != nil {
				return err
			}
			place(c, first+start, dst.Range(start, end), slab)
		}
		return nil
	}
}
