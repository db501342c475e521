package convert

import (
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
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
	switch {
	case isUUID(g):
		return swapFromCells
	case gotype.ClassOf(g) == gotype.String:
		return decodeUUIDStrings
	}
	return nil
}

// decodeUUIDStrings takes half the time of decodeAsText. Every UUID that database/sql reads comes this way.
func decodeUUIDStrings(s *State, c native.Column, first int, dst mem.Cursor) error {
	const size = 36
	out := mem.View[string](dst)
	for start := 0; start < out.Len(); start += slabBytes / size {
		n := min(slabBytes/size, out.Len()-start)
		s.text = s.text[:0]
		for cell := range slices.Chunk(cellsOf(c, first+start, n), 16) {
			s.text = valuetext.AppendUUID(s.text, cell)
		}
		slab := string(s.text)
		for i := range n {
			*out.At(start + i) = slab[i*size : (i+1)*size]
		}
	}
	return nil
}

func swapFromCells(_ *State, c native.Column, first int, dst mem.Cursor) error {
	cells := mem.FromBytes[[16]byte](cellsOf(c, first, dst.Len()))
	ids := mem.View[[16]byte](dst)
	for i := range cells {
		scalar.SwapUUID(ids.At(i), &cells[i])
	}
	return nil
}
