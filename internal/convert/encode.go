package convert

import (
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// compileEncoder peels off what is around the Go value: whatever can stand for NULL or for another value.
func compileEncoder(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	switch {
	case gotype.PointsToItself(g):
		return nil, errMismatch(t, g)
	case g.Kind() == reflect.Interface:
		return encodeInterfaces(g), nil
	case g.Kind() == reflect.Pointer:
		values, err := compileEncoder(t, g.Elem())
		if err != nil {
			return nil, err
		}
		return encodePointees(t, mem.TypeOf(g.Elem()).Whole(), values, false), nil
	case g == gotype.VariantType:
		return callingUser(encodeWithType), nil
	case gotype.IsNullStruct(g):
		return encodeNullStructs(t, g)
	case gotype.IsValuer(g):
		return callingUser(encodeValuers), nil
	}
	values, err := encodeValues(t, g)
	if err != nil {
		return nil, err
	}
	if kind := g.Kind(); kind == reflect.Slice || kind == reflect.Map || kind == reflect.Func {
		return encodeNilable(t, g, values), nil
	}
	return values, nil
}

// encodeValues compiles for values that are not NULL.
func encodeValues(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	switch t.Kind {
	case native.KindNothing:
		return fallible(func(_ *State, _ native.Column, src mem.Cursor) error {
			return encodeError(src, 0, errMismatch(t, g))
		}), nil
	case native.KindNullable:
		if g == rawMessageType && valuetext.IsComposite(t.Base()) { // it may spell null
			return fallible(encodeRawJSON), nil
		}
		return encodeNotNull(t, g)
	case native.KindLowCardinality:
		return encodeDictionary(t.Base(), g)
	case native.KindArray, native.KindMap, native.KindQBit, native.KindTuple:
		return encodeComposites(t, g)
	case native.KindVariant:
		return encodeVariants(t, g)
	case native.KindDynamic:
		return encodeDynamic(g), nil
	case native.KindJSON:
		return encodeJSON(t, g)
	}
	return encodeScalars(t, g)
}

// encodeComposites goes by the Go value's structure where that fits, and else by its text.
func encodeComposites(t *native.Type, g reflect.Type) (plan *EncodePlan, err error) {
	switch {
	case g == rawMessageType:
		return fallible(encodeRawJSON), nil
	case isCompositeText(t, g):
		return encodeCompositeText(g), nil
	case t.Kind == native.KindTuple:
		plan, err = encodeTuples(t, g)
	case gotype.IsSeq2(g):
		plan, err = encodeSequences(t, g)
	case t.Kind == native.KindMap && g.Kind() == reflect.Map:
		plan, err = encodeMaps(t, g)
	default:
		plan, err = encodeArrays(t, g)
	}
	if err != nil && gotype.ClassOf(g) == gotype.Other && gotype.HasText(g) && !gotype.IsRecord(g) {
		return encodeCompositeText(g), nil
	}
	return plan, err
}

// AppendDefault adds the value that the server gives a column without a DEFAULT.
func AppendDefault(c native.Column) { AppendDefaults(c, 1) }

// AppendDefaults is [AppendDefault] for n rows.
func AppendDefaults(c native.Column, n int) {
	switch t := c.Type(); {
	case scalar.IsEnum(t):
		for cell := range slices.Chunk(newCells(c, n), t.Width) {
			wire.PutInt(cell, int64(t.Enum[0].Value))
		}
	case t.Kind == native.KindTuple && len(t.Elems) > 0:
		for _, elem := range c.(*native.TupleColumn).Elems {
			AppendDefaults(elem, n)
		}
	case t.Kind == native.KindJSON && c.(*native.JSONColumn).Text.Len() == 0:
		column := c.(*native.JSONColumn)
		column.Offsets = vector.AppendRepeated(column.Offsets, uint64(len(column.Paths)), n)
		for _, typed := range column.Typed {
			AppendDefaults(typed, n)
		}
	default:
		c.AppendZeros(n)
	}
}

// appendNull appends the NULL that is value i of a call.
func appendNull(s *State, c native.Column, i int) error {
	if nullable, ok := c.(*native.NullableColumn); ok {
		nullable.Nulls = append(nullable.Nulls, 1)
		nullable.Values.AppendZeros(1)
		return nil
	}
	if !c.Type().Nullable() {
		s.Assumed = true
		hasZero := c.Type().Kind != native.KindAggregateFunction
		return &CellError{Row: i, Null: hasZero, Err: errNoNull, value: "NULL"}
	}
	c.AppendZeros(1)
	return nil
}

//go:noinline
func encodeNotNull(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	values, err := encodeValues(t.Elems[0], g)
	if err != nil {
		return nil, err
	}
	return composed(func(s *State, c native.Column, src mem.Cursor) error {
		column := c.(*native.NullableColumn)
		if src.Len() == 1 {
			column.Nulls = append(column.Nulls, 0)
		} else {
			column.Nulls = vector.AppendZeros(column.Nulls, src.Len())
		}
		return values.encode(s, column.Values, src)
	}, values).boundedBy(values.sure), nil
}

// encodeNilable makes a nil slice, map or sequence NULL where that is possible, and otherwise empty.
//
//go:noinline
func encodeNilable(t *native.Type, g reflect.Type, values *EncodePlan) *EncodePlan {
	switch {
	case t.Nullable() || g == gotype.IPType:
		return encodeUnless(t, mem.Cursor.IsNil, values)
	case valuetext.IsComposite(t) && t.Kind != native.KindTuple: // which cannot become Nullable
		return values
	}
	return values.withEncoder(func(s *State, c native.Column, src mem.Cursor) error {
		s.Assumed = s.Assumed || src.HasNil()
		return values.encode(s, c, src)
	})
}

func encodeNullStructs(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	values, err := compileEncoder(t, g.Field(0).Type)
	if err != nil {
		return nil, err
	}
	valid := mem.TypeOf(g).Field(1)
	isNull := func(src mem.Cursor, i int) bool { return !*mem.At[bool](src.Field(valid), i) }
	return encodeUnless(t, isNull, encodePart(mem.TypeOf(g).Field(0), values)), nil
}

// encodeUnless appends NULL for the values that isNull picks, and the runs between them with values.
//
//go:noinline
func encodeUnless(t *native.Type, isNull func(src mem.Cursor, i int) bool, values *EncodePlan) *EncodePlan {
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		for start := 0; start < src.Len(); {
			end := start
			for end < src.Len() && !isNull(src, end) {
				end++
			}
			if err := values.Encode(s, c, src.Range(start, end)); err != nil {
				return shiftRow(err, start)
			}
			if end == src.Len() {
				break
			}
			if err := appendNull(s, c, end); err != nil {
				return err
			}
			start = end + 1
		}
		return nil
	}, values)
	switch {
	case !t.Nullable():
		plan.CanFail = true
	case values.HasBounds:
		plan.boundedBy(func(value mem.Cursor) bool { return isNull(value, 0) || values.sure(value) })
	}
	return plan
}
