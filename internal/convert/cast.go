package convert

import (
	"math"
	"reflect"

	"github.com/chnative/chnative/native"
)

type machineNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// A cast copies up to n numbers, stops at the first that would change, and
// returns how many it copied. Columns are cursors too, so it serves both ways.
type cast func(dst, src cursor, n int) int

// sizedKind returns g's kind, with int and uint made explicit.
func sizedKind(g reflect.Type) reflect.Kind {
	switch kind := g.Kind(); {
	case kind != reflect.Int && kind != reflect.Uint:
		return kind
	case g.Size() == 4:
		return kind + reflect.Int32 - reflect.Int
	default:
		return kind + reflect.Int64 - reflect.Int
	}
}

func castBetween(from, to reflect.Kind) cast {
	if from == to {
		return [...]cast{1: castSame[uint8], 2: castSame[uint16], 4: castSame[uint32], 8: castSame[uint64]}[numberTypes[to].Size()]
	}
	return [...]func(reflect.Kind) cast{
		reflect.Bool: castFrom[uint8], reflect.Float32: castFrom[float32], reflect.Float64: castFrom[float64],
		reflect.Int8: castFrom[int8], reflect.Int16: castFrom[int16], reflect.Int32: castFrom[int32], reflect.Int64: castFrom[int64],
		reflect.Uint8: castFrom[uint8], reflect.Uint16: castFrom[uint16], reflect.Uint32: castFrom[uint32], reflect.Uint64: castFrom[uint64],
	}[from](to)
}

func castFrom[S machineNumber](to reflect.Kind) cast {
	return [...]cast{
		reflect.Bool: castToBool[S], reflect.Float32: castExact[S, float32], reflect.Float64: castExact[S, float64],
		reflect.Int8: castExact[S, int8], reflect.Int16: castExact[S, int16], reflect.Int32: castExact[S, int32], reflect.Int64: castExact[S, int64],
		reflect.Uint8: castExact[S, uint8], reflect.Uint16: castExact[S, uint16], reflect.Uint32: castExact[S, uint32], reflect.Uint64: castExact[S, uint64],
	}[to]
}

func castSame[T any](dst, src cursor, n int) int {
	if size := sizeOf[T](); dst.stride == size && src.stride == size {
		return copy(asSlice[T](dst, n), asSlice[T](src, n))
	}
	for i := range n {
		*at[T](dst, i) = *at[T](src, i)
	}
	return n
}

func castExact[S, D machineNumber](dst, src cursor, n int) int {
	fromFloat, toFloat := S(1)/2 != 0, D(1)/2 != 0
	for i := range n {
		v := *at[S](src, i)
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
		*at[D](dst, i) = d
	}
	return n
}

func isEvenFloat[F machineNumber](f F) bool { return math.Trunc(float64(f)/2) == float64(f)/2 }

func castToBool[S machineNumber](dst, src cursor, n int) int {
	for i := range n {
		v := *at[S](src, i)
		if v != 0 && v != 1 {
			return i
		}
		*at[bool](dst, i) = v == 1
	}
	return n
}

func castError(from, to reflect.Kind) error {
	if classOf(numberTypes[from]) == classFloat || classOf(numberTypes[to]) == classFloat {
		return errInexact
	}
	return errRange
}

// decodeStored converts the numbers that t's values are stored as.
//
//go:noinline
func decodeStored(t *native.Type, g reflect.Type) decoder {
	cast, cause := castBetween(t.Storage(), sizedKind(g)), castError(t.Storage(), sizedKind(g))
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		if n := cast(dst, cells(c, lo), hi-lo); n < hi-lo {
			return refuse(s, c, lo+n, cause)
		}
		return nil
	}
}

// encodeStored is the counterpart of decodeStored. It passes each new cell to check, if there is one.
//
//go:noinline
func encodeStored(t *native.Type, g reflect.Type, check func(cell []byte) error) encoder {
	cast, cause := castBetween(sizedKind(g), t.Storage()), castError(sizedKind(g), t.Storage())
	return func(_ *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		if done := cast(out, src, n); done < n {
			return reject(done, src.value(g, done).Interface(), cause)
		}
		for i := 0; check != nil && i < n; i++ {
			if err := check(out.bytes(i, t.Width)); err != nil {
				return reject(i, src.value(g, i).Interface(), err)
			}
		}
		return nil
	}
}
