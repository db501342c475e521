package native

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

// marshalPortable renders a Go value as [Record.MarshalJSON] describes.
func marshalPortable(value any) ([]byte, error) {
	portable, err := portableValue(value, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(portable)
}

// portableValue returns a copy of value without the parts that encoding/json
// refuses, or renders in a way that JavaScript would misread.
func portableValue(value any, depth int) (any, error) {
	if depth > 4*DefaultMaxDepth { // a level of a type can take several of Go's
		return nil, fmt.Errorf("the value is nested more than %d deep", DefaultMaxDepth)
	}
	switch value := value.(type) {
	case Variant:
		return portableValue(value.Value, depth+1)
	case Record:
		return portableValue(map[string]any(value), depth+1)
	case Pair:
		return portableValue(map[string]any{"Key": value.Key, "Value": value.Value}, depth+1)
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
	return portableKind(reflect.ValueOf(value), depth)
}

// portableTime uses UTC where RFC 3339 cannot spell the local time: for the
// offsets with seconds that zones had in the past, and outside the years 0 to 9999.
func portableTime(t time.Time) time.Time {
	if _, offset := t.Zone(); offset%60 != 0 || t.Year() < 0 || t.Year() > 9999 {
		return t.UTC()
	}
	return t
}

func portableKind(v reflect.Value, depth int) (any, error) {
	const limit = 1 << exactBits
	switch kind := v.Kind(); {
	case kind == reflect.Invalid, v.CanFloat() && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return nil, nil
	case v.CanInt() && (v.Int() >= limit || v.Int() <= -limit):
		return fmt.Sprint(v.Int()), nil
	case v.CanUint() && v.Uint() >= limit:
		return fmt.Sprint(v.Uint()), nil
	case kind == reflect.Pointer && !v.IsNil():
		return portableValue(v.Elem().Interface(), depth+1)
	case kind == reflect.Array, kind == reflect.Slice && !v.IsNil():
		return portableList(v, depth)
	case kind == reflect.Map && !v.IsNil():
		return portableMap(v, depth)
	}
	return v.Interface(), nil
}

func portableList(v reflect.Value, depth int) (any, error) {
	list := make([]any, v.Len())
	for i := range list {
		element, err := portableValue(v.Index(i).Interface(), depth+1)
		if err != nil {
			return nil, err
		}
		list[i] = element
	}
	return list, nil
}

// portableMap keeps the type of the keys, which encoding/json knows how to spell.
func portableMap(v reflect.Value, depth int) (any, error) {
	object := reflect.MakeMapWithSize(reflect.MapOf(v.Type().Key(), reflect.TypeFor[any]()), v.Len())
	for key, value := range v.Seq2() {
		member, err := portableValue(value.Interface(), depth+1)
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
