package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// allowingJSON adds the rules of [State.FromJSON] to the result of compiling for a g in an interface.
func allowingJSON(t *native.Type, g reflect.Type, values *EncodePlan, err error) (*EncodePlan, error) {
	switch base := t.Base(); {
	case base.Kind == native.KindString && (g == gotype.ObjectType || g == gotype.ListType):
		return encodeUnless(t, mem.Cursor.IsNil, encodeAsJSONText(err)), nil
	case err == nil && g == mem.NumberType(reflect.Float64) && base.Kind <= native.KindString && !scalar.IsFloat(base):
		return refuseRoundedFloats(base, values), nil
	}
	return values, err
}

// encodeAsJSONText gives mismatch for values that are not from JSON.
func encodeAsJSONText(mismatch error) *EncodePlan {
	return callingUser(func(s *State, c native.Column, src mem.Cursor) error {
		return encodeResults(s, c, src, func(i int) (any, error) {
			if !s.FromJSON {
				return nil, mismatch
			}
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			err := encoder.Encode(src.Addr(i))
			return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
		})
	})
}

var errRoundedFloat = errors.New("a float64 this large or long may have lost digits: decode the JSON with UseNumber")

func refuseRoundedFloats(t *native.Type, values *EncodePlan) *EncodePlan {
	return fallible(func(s *State, c native.Column, src mem.Cursor) error {
		for i := 0; s.FromJSON && i < src.Len(); i++ {
			if mayBeRounded(*mem.At[float64](src, i), t) {
				return encodeError(src, i, errRoundedFloat)
			}
		}
		return values.encode(s, c, src)
	})
}

// mayBeRounded reports whether v shows signs of having stood for a number that t would store otherwise.
func mayBeRounded(v float64, t *native.Type) bool {
	const exactDigits = 15
	v = math.Abs(v)
	if v >= scalar.MaxExactFloat {
		return !math.IsInf(v, 0)
	}
	if t.Kind != native.KindDecimal || v*math.Pow10(t.Scale) < scalar.MaxExactFloat {
		return false
	}
	shortest := strconv.AppendFloat(make([]byte, 0, 32), v, 'e', -1, 64)
	return bytes.IndexByte(shortest, 'e') > exactDigits+len(".")
}

// encodeRawJSON encodes a json.RawMessage as the array, map or tuple that it spells.
func encodeRawJSON(s *State, c native.Column, src mem.Cursor) error {
	return encodeResults(s, c, src, func(i int) (value any, err error) {
		switch text := *mem.At[[]byte](src, i); {
		case s.directOnly:
			return nil, errNeedsText
		case len(text) == 0:
			return []any(nil), nil
		default:
			value, err = new(jsontext.Parser).Parse(string(text))
			return jsontext.WithMaps(value), err
		}
	})
}

func decodeRawJSON() decoder {
	return decodePrinted(decodeBytes, func(p *valuetext.Printer, out []byte, c native.Column, row int) ([]byte, error) {
		return p.AppendJSON(out, c, row, nil)
	})
}
