package convert

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/native"
)

// EncodePlanForField returns the plan for the values that b leads to, from the
// structs that hold its field. A field behind a nil pointer is NULL.
func EncodePlanForField(t *native.Type, b gotype.Binding) (*EncodePlan, error) {
	if b.Nested == nil {
		values, err := encodePlanFor(t, b.Field.Type)
		if err != nil {
			return nil, err
		}
		return encodeField(t, b.Field, values)
	}
	if t.Kind != native.KindArray {
		return nil, errMismatch(t, b.Field.Type)
	}
	elements, err := EncodePlanForField(t.Elems[0], gotype.Binding{Field: b.Nested})
	if err != nil {
		return nil, err
	}
	return encodeField(t, b.Field, encodeElements(t, elements))
}

func encodeField(t *native.Type, f *gotype.Field, values *EncodePlan) (*EncodePlan, error) {
	if f.Unit != 0 {
		values = encodeInUnit(f.Unit, values)
	}
	part := f.Place
	for i, pointer := range slices.Backward(f.Pointers) {
		values = encodePointees(t, part, values, i == 0 && f.NotNil)
		part = pointer
	}
	return encodePart(part, values), checkUnit(t, f)
}

// encodePart encodes a part of each value.
//
//go:noinline
func encodePart(part mem.Field, values *EncodePlan) *EncodePlan {
	if part.IsWhole() {
		return values
	}
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		return values.encode(s, c, src.Field(part))
	}, values)
	if values.HasBounds {
		plan.boundedBy(func(value mem.Cursor) bool { return values.sure(value.Field(part)) })
	}
	return plan
}

func encodeInUnit(unit time.Duration, values *EncodePlan) *EncodePlan {
	plan := composed(func(s *State, c native.Column, src mem.Cursor) error {
		outer := s.fieldUnit
		s.fieldUnit = unit
		err := values.encode(s, c, src)
		s.fieldUnit = outer
		return err
	}, values)
	plan.CanFail = true
	return plan
}

// checkUnit refuses a tag whose unit would be passed over, to the user's surprise.
func checkUnit(t *native.Type, f *gotype.Field) error {
	isDuration := func(g reflect.Type) bool { return g == gotype.DurationType }
	if f.Unit != 0 && scalar.IsNumeric(t.Base()) && gotype.Contains(f.Type, isDuration) {
		return fmt.Errorf("a time.Duration is nanoseconds in a column of numbers, whatever the tag of %s says: use an integer field", f.Name)
	}
	return nil
}

// DecodePlanForField is the counterpart of [EncodePlanForField]. It makes the structs that
// nil pointers stand for. Of the columns of a Nested, which share a slice, the first makes it.
func DecodePlanForField(t *native.Type, b gotype.Binding, first bool) (*DecodePlan, error) {
	return decodeBinding(t, b, declared, first)
}

func decodeBinding(t *native.Type, b gotype.Binding, style style, first bool) (*DecodePlan, error) {
	if b.Nested == nil {
		values, err := decodePlanFor(t, b.Field.Type, style)
		if err != nil {
			return nil, err
		}
		return decodeField(t, b.Field, *values)
	}
	if t.Kind != native.KindArray {
		return nil, errMismatch(t, b.Field.Type)
	}
	elements, err := decodeBinding(t.Elems[0], gotype.Binding{Field: b.Nested}, style, true)
	if err != nil {
		return nil, err
	}
	lists := DecodePlan{CallsUser: elements.CallsUser, decode: decodeInPlace(elements.decode)}
	if first {
		lists.decode = decodeSlices(elements.decode)
	}
	return decodeField(t, b.Field, lists)
}

func decodeField(t *native.Type, f *gotype.Field, plan DecodePlan) (*DecodePlan, error) {
	if f.Unit != 0 {
		plan.decode = decodeInUnit(f.Unit, plan.decode)
		plan.Verbatim = countsTicks(t, f.Type, f.Unit)
	}
	plan.decode = decodePart(f.Place, plan.decode)
	for _, pointer := range slices.Backward(f.Pointers) {
		plan.decode = decodePart(pointer, decodePointees(plan.decode))
	}
	plan.Verbatim = plan.Verbatim && f.Place.IsWhole() && len(f.Pointers) == 0
	return &plan, checkUnit(t, f)
}

//go:noinline
func decodePart(part mem.Field, values decoder) decoder {
	if part.IsWhole() {
		return values
	}
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		return values(s, c, first, dst.Field(part))
	}
}

// decodePointees decodes into what the pointers point to, which other columns may have made already.
func decodePointees(values decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		for i := range dst.Len() {
			target, ok := dst.Pointee(i)
			if !ok {
				target = dst.Type().Elem().New(1)
				dst.SetPointer(i, target, 0)
			}
			if err := values(s, c, first+i, target); err != nil {
				return err
			}
		}
		return nil
	}
}

func decodeInUnit(unit time.Duration, values decoder) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		defer func(outer time.Duration) { s.fieldUnit = outer }(s.fieldUnit)
		s.fieldUnit = unit
		return values(s, c, first, dst)
	}
}
