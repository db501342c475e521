package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// encodePointees encodes a part of what each pointer points to, and NULL for nil.
// If notNil is set, the caller has seen that there is no nil.
func encodePointees(t *native.Type, part mem.Field, values *EncodePlan, notNil bool) *EncodePlan {
	encode := encodeEachPointee(part, values.encode)
	if goType := part.Type(); !values.CallsUser && (goType.Flat() || goType.Reflect().Kind() == reflect.Pointer) {
		encode = encodeGathered(part, values.encode, encode, zeroCanStandIn(t, goType, values))
	}
	plan := composed(encode, values)
	switch {
	case !t.Nullable() && !notNil:
		plan.CanFail = true
	case values.HasBounds:
		plan.boundedBy(func(pointer mem.Cursor) bool {
			target, ok := pointer.Pointee(0)
			return !ok || values.sure(target.Field(part))
		})
	}
	return plan
}

//go:noinline
func encodeEachPointee(part mem.Field, values encoder) encoder {
	return func(s *State, c native.Column, src mem.Cursor) error {
		for i := range src.Len() {
			var err error
			if target, ok := src.Pointee(i); ok {
				err = values(s, c, target.Field(part))
			} else {
				err = appendNull(s, c, i)
			}
			if err != nil {
				return atRow(err, i)
			}
		}
		return nil
	}
}

// zeroCanStandIn reports whether a NULL can be encoded as the Go zero, and then be marked.
func zeroCanStandIn(t *native.Type, goType *mem.Type, values *EncodePlan) bool {
	canMark := t.Kind == native.KindNullable || t.Kind == native.KindLowCardinality && t.Nullable()
	return canMark && values.encode(new(State), native.NewColumn(t), goType.New(1)) == nil
}

const fewestGathered, mostGathered = 8, 256

// encodeGathered copies the values side by side, so that one call encodes many.
// That is several times faster than a call for each.
//
//go:noinline
func encodeGathered(part mem.Field, values, each encoder, zeroForNull bool) encoder {
	piece := func(s *State, c native.Column, pointers, gathered mem.Cursor) error {
		hasNil := gathered.GatherPointees(pointers, part)
		if hasNil && (!zeroForNull || s.directOnly) { // which may refuse the zero
			return each(s, c, pointers)
		}
		if err := values(s, c, gathered); err != nil || !hasNil {
			return err
		}
		markNulls(c, pointers)
		return nil
	}
	return func(s *State, c native.Column, src mem.Cursor) (err error) {
		if src.Len() < fewestGathered {
			return each(s, c, src)
		}
		gathered, loan := s.takeBuffer(part.Type(), min(src.Len(), mostGathered))
		for start := 0; start < src.Len() && err == nil; start += mostGathered {
			n := min(mostGathered, src.Len()-start)
			err = shiftRow(piece(s, c, src.Range(start, start+n), gathered.Range(0, n)), start)
		}
		loan.giveBack()
		return err
	}
}

// markNulls makes NULL those of the last rows of c whose pointers are nil.
func markNulls(c native.Column, pointers mem.Cursor) {
	if column, ok := c.(*native.NullableColumn); ok {
		pointers.MarkNil(column.Nulls[len(column.Nulls)-pointers.Len():])
		return
	}
	keys := c.(*native.LowCardinalityColumn).Keys
	keys = keys[len(keys)-pointers.Len():]
	var nulls [mostGathered]byte
	pointers.MarkNil(nulls[:len(keys)])
	for i := range keys {
		keys[i] *= uint32(1 - nulls[i]) // a branch would be mispredicted
	}
}

func decodePointers(t *native.Type, elem reflect.Type, style style, nulls bool) (decoder, error) {
	values, err := decodeAroundNulls(t, elem, style, nulls)
	if err != nil {
		return nil, err
	}
	return decodeInSlabs(mem.TypeOf(elem), values, func(c native.Column, first int, dst, slab mem.Cursor) {
		if !nulls {
			dst.PointTo(slab)
			return
		}
		for i, null := range nullsOf(c, first, dst.Len(), make([]byte, 0, 64)) {
			if null == 0 {
				dst.SetPointer(i, slab, i)
			}
		}
	}), nil
}
