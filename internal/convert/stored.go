package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/native"
)

// decodeStored converts the numbers that t's values are stored as.
//
//go:noinline
func decodeStored(t *native.Type, g reflect.Type) decoder {
	from, to := t.Storage(), mem.SizedKind(g)
	if from == to {
		return decodeVerbatim
	}
	cast := scalar.CastBetween(from, to)
	stored := mem.TypeOf(mem.NumberType(from))
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		cells := mem.OverBytes(stored, cellsOf(c, first, dst.Len()))
		if n := cast(dst, cells); n < dst.Len() {
			return decodeError(s, c, first+n, scalar.CastError(cells.Value(n), to))
		}
		return nil
	}
}

// encodeStored is the counterpart of decodeStored.
//
//go:noinline
func encodeStored(t *native.Type, g reflect.Type) *EncodePlan {
	from, to := mem.SizedKind(g), t.Storage()
	if from == to {
		return encodeVerbatim()
	}
	cast := scalar.CastBetween(from, to)
	stored := mem.TypeOf(mem.NumberType(to))
	encode := func(_ *State, c native.Column, src mem.Cursor) error {
		if n := cast(mem.OverBytes(stored, newCells(c, src.Len())), src); n < src.Len() {
			return encodeError(src, n, scalar.CastError(src.Value(n), to))
		}
		return nil
	}
	if scalar.CastsAll(from, to) {
		return infallible(encode)
	}
	nowhere := stored.New(0)
	return fallible(encode).boundedBy(func(value mem.Cursor) bool { return cast(nowhere, value) == 1 })
}

// encodeAsInteger lets the numbers that JSON gives stand for the integers that
// t's values are stored as. It returns nil for other Go types.
func encodeAsInteger(t *native.Type, g reflect.Type) *EncodePlan {
	switch gotype.ClassOf(g) {
	case gotype.Int, gotype.Float:
		return encodeStored(t, g)
	case gotype.JSONNumber:
		return encodeParsed(textOf(g), numberParser(numberColumnType(t.Storage())))
	}
	return nil
}
