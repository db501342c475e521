package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/native"
)

func isUUID(g reflect.Type) bool { return gotype.ClassOf(g) == gotype.ByteArray && g.Len() == 16 }

func encodeUUIDs(g reflect.Type) *EncodePlan {
	if !isUUID(g) {
		return nil
	}
	return infallible(swapIntoCells)
}

func swapIntoCells(_ *State, c native.Column, src mem.Cursor) error {
	cells := mem.FromBytes[[16]byte](newCells(c, src.Len()))
	ids := mem.View[[16]byte](src)
	for i := range cells {
		scalar.SwapUUID(&cells[i], ids.At(i))
	}
	return nil
}

func parseUUID(_ *State, cell, text []byte) error { return scalar.ParseUUID(cell, text) }

func decodeUUIDs(g reflect.Type) decoder {
	if !isUUID(g) {
		return nil
	}
	return swapFromCells
}

func swapFromCells(_ *State, c native.Column, first int, dst mem.Cursor) error {
	cells := mem.FromBytes[[16]byte](cellsOf(c, first, dst.Len()))
	ids := mem.View[[16]byte](dst)
	for i := range cells {
		scalar.SwapUUID(ids.At(i), &cells[i])
	}
	return nil
}
