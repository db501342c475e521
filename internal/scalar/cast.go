package scalar

import (
	"math"
	"reflect"

	"github.com/chnative/chnative/internal/mem"
)

type machineNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// A Cast copies numbers to another type, stops at the first that would change,
// and returns how many it copied. With an empty dst, it only tests them.
// Columns are cursors too, so it serves both ways.
type Cast func(dst, src mem.Cursor) int

var bytesAsNumbers = mem.TypeFor[uint8]()

// CastBetween returns the cast between two kinds of number, or Bool.
func CastBetween(from, to reflect.Kind) Cast {
	switch from {
	case reflect.Bool:
		fromBytes := castFrom[uint8](to)
		return func(dst, src mem.Cursor) int { return fromBytes(dst, src.As(bytesAsNumbers)) }
	case reflect.Int8:
		return castFrom[int8](to)
	case reflect.Int16:
		return castFrom[int16](to)
	case reflect.Int32:
		return castFrom[int32](to)
	case reflect.Int64:
		return castFrom[int64](to)
	case reflect.Uint8:
		return castFrom[uint8](to)
	case reflect.Uint16:
		return castFrom[uint16](to)
	case reflect.Uint32:
		return castFrom[uint32](to)
	case reflect.Uint64:
		return castFrom[uint64](to)
	case reflect.Float32:
		return castFrom[float32](to)
	}
	return castFrom[float64](to)
}

func castFrom[S machineNumber](to reflect.Kind) Cast {
	return [...]Cast{
		reflect.Bool:    castToBool[S],
		reflect.Int8:    castExact[S, int8],
		reflect.Int16:   castExact[S, int16],
		reflect.Int32:   castExact[S, int32],
		reflect.Int64:   castExact[S, int64],
		reflect.Uint8:   castExact[S, uint8],
		reflect.Uint16:  castExact[S, uint16],
		reflect.Uint32:  castExact[S, uint32],
		reflect.Uint64:  castExact[S, uint64],
		reflect.Float32: castExact[S, float32],
		reflect.Float64: castExact[S, float64],
	}[to]
}

func castExact[S, D machineNumber](dst, src mem.Cursor) int {
	fromFloat, toFloat := S(1)/2 != 0, D(1)/2 != 0
	in, out := mem.View[S](src), mem.View[D](dst)
	for i := range in.Len() {
		v := *in.At(i)
		d := D(v)
		exact := S(d) == v && (d < 0) == (v < 0)
		switch {
		case fromFloat && toFloat:
			exact = exact || math.IsNaN(float64(v))
		// Some processors saturate, which makes the integer just below a power
		// of two look equal to it. No float that large is odd.
		case fromFloat:
			exact = exact && (uint64(d)%2 == 0 || !isEvenFloat(v))
		case toFloat:
			exact = exact && (uint64(v)%2 == 0 || !isEvenFloat(d))
		}
		if !exact {
			return i
		}
		if i < out.Len() {
			*out.At(i) = d
		}
	}
	return in.Len()
}

func isEvenFloat[F machineNumber](f F) bool { return math.Trunc(float64(f)/2) == float64(f)/2 }

func castToBool[S machineNumber](dst, src mem.Cursor) int {
	in, out := mem.View[S](src), mem.View[bool](dst)
	for i := range in.Len() {
		v := *in.At(i)
		if v != 0 && v != 1 {
			return i
		}
		if i < out.Len() {
			*out.At(i) = v == 1
		}
	}
	return in.Len()
}

// CastsAll reports whether the cast takes every value. If it takes the extremes, it takes all between.
func CastsAll(from, to reflect.Kind) bool {
	source := mem.NumberType(from)
	extremes := mem.TypeOf(source).New(2)
	switch value := extremes.Value(0); {
	case value.CanFloat():
		return to == reflect.Float64
	case value.CanInt():
		value.SetInt(math.MaxInt64 >> (64 - source.Bits()))
		extremes.Value(1).SetInt(^value.Int())
	case value.CanUint():
		value.SetUint(math.MaxUint64 >> (64 - source.Bits()))
	}
	return CastBetween(from, to)(mem.TypeOf(mem.NumberType(to)).New(0), extremes) == extremes.Len()
}

// CastError says why a cast refused a value.
func CastError(value reflect.Value, to reflect.Kind) error {
	toFloat := to == reflect.Float32 || to == reflect.Float64
	if toFloat || value.CanFloat() && value.Float() != math.Trunc(value.Float()) {
		return ErrInexact
	}
	return ErrRange
}
