// Package portable renders Go values as JSON that JavaScript reads without loss.
package portable

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"
)

// exactBits is how many bits of an integer a JavaScript number holds.
const exactBits = 53

// A Marshaler differs from encoding/json in this, at any depth: NaN and the
// infinities are null, an integer of magnitude 2^53 or more is a string, and a
// []byte is an array of numbers.
type Marshaler struct {
	// Unwrap returns the value to render in place of another, or that one itself.
	Unwrap func(any) any
	// MaxDepth limits nesting, and so ends a cycle.
	MaxDepth int
}

// Marshal renders a value.
func (m Marshaler) Marshal(value any) ([]byte, error) {
	portable, err := m.value(value, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(portable)
}

// value returns a copy of value without the parts that encoding/json refuses,
// or renders in a way that JavaScript would misread.
func (m Marshaler) value(value any, depth int) (any, error) {
	if depth > 4*m.MaxDepth { // a level of a type can take several of Go's
		return nil, fmt.Errorf("the value is nested more than %d deep", m.MaxDepth)
	}
	value = m.Unwrap(value)
	switch value := value.(type) {
	case *big.Int:
		if value != nil && value.BitLen() > exactBits {
			return value.String(), nil
		}
		return value, nil
	case *time.Time:
		if value == nil {
			return nil, nil
		}
		return portableTime(*value), nil
	case time.Time:
		return portableTime(value), nil
	case json.Marshaler, encoding.TextMarshaler:
		return value, nil
	}
	return m.byKind(reflect.ValueOf(value), depth)
}

// portableTime uses UTC where RFC 3339 cannot spell the local time: for the
// offsets with seconds that zones had in the past, and outside the years 0 to 9999.
func portableTime(t time.Time) time.Time {
	if _, offset := t.Zone(); offset%60 != 0 || t.Year() < 0 || t.Year() > 9999 {
		return t.UTC()
	}
	return t
}

func (m Marshaler) byKind(v reflect.Value, depth int) (any, error) {
	const limit = 1 << exactBits
	switch kind := v.Kind(); {
	case kind == reflect.Invalid, v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return nil, nil
	case v.CanInt() && (v.Int() >= limit || v.Int() <= -limit):
		return fmt.Sprint(v.Int()), nil
	case v.CanUint() && v.Uint() >= limit:
		return fmt.Sprint(v.Uint()), nil
	case kind == reflect.Pointer && !v.IsNil():
		return m.value(v.Elem().Interface(), depth+1)
	case kind == reflect.Array, kind == reflect.Slice && !v.IsNil():
		return m.list(v, depth)
	case kind == reflect.Map && !v.IsNil():
		return m.object(v, depth)
	}
	return v.Interface(), nil
}

func (m Marshaler) list(v reflect.Value, depth int) (any, error) {
	list := make([]any, v.Len())
	for i := range list {
		element, err := m.value(v.Index(i).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		list[i] = element
	}
	return list, nil
}

// object keeps the type of the keys, which encoding/json knows how to spell.
func (m Marshaler) object(v reflect.Value, depth int) (any, error) {
	object := reflect.MakeMapWithSize(reflect.MapOf(v.Type().Key(), reflect.TypeFor[any]()), v.Len())
	for key, value := range v.Seq2() {
		member, err := m.value(value.Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		if t, ok := key.Interface().(time.Time); ok {
			key = reflect.ValueOf(portableTime(t))
		}
		object.SetMapIndex(key, reflect.ValueOf(&member).Elem())
	}
	return object.Interface(), nil
}
