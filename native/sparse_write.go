package native

import (
	"bytes"
	"math"
	"slices"

	"github.com/chnative/chnative/internal/limited"
	"github.com/chnative/chnative/internal/vector"
)

// writable returns l without the forms that a client may not send at a revision.
func (l Layout) writable(t *Type, revision int) Layout {
	out := Layout{Serialization: l.Serialization & allowedForms(t, revision) &^ Detached}
	if t.Kind == KindTuple {
		out.Serialization = 0 // the server takes special forms of the elements only
		for i, elem := range t.Elems {
			out.Elems = append(out.Elems, l.elem(i).writable(elem, revision))
		}
		if !slices.ContainsFunc(out.Elems, func(elem Layout) bool { return !elem.plain() }) {
			out.Elems = nil
		}
	}
	return out
}

// inLayout is [Column.encode] in layout l.
func (e *encoder) inLayout(c Column, l Layout) func() {
	switch {
	case l.Serialization&Replicated != 0:
		l.Serialization &^= Replicated
		return e.replicated(c, l)
	case l.Serialization&Sparse != 0:
		l.Serialization &^= Sparse
		return e.sparse(c, l)
	case l.Elems == nil:
		return c.encode(e)
	}
	var parts []func()
	for i, elem := range c.(*TupleColumn).Elems {
		parts = append(parts, e.inLayout(elem, l.Elems[i]))
	}
	return inTurn(parts)
}

func (e *encoder) sparse(c Column, inner Layout) func() {
	zeros := NewColumn(c.Type())
	zeros.AppendZeros(1)
	zero := e.inMemory().value(zeros, 0)
	value := e.inMemory()
	values := NewColumn(withoutNulls(c).Type())
	gaps := e.inMemory()
	next := 0
	for row := range c.Len() {
		if !bytes.Equal(value.value(c, row), zero) {
			values.AppendRange(withoutNulls(c), row, row+1)
			gaps.Count(row - next)
			next = row + 1
		}
	}
	gaps.Uvarint(limited.EndOfGaps | uint64(c.Len()-next))
	return inTurn([]func(){func() { e.Raw(gaps.Buf) }, e.inLayout(values, inner)})
}

func (e *encoder) replicated(c Column, inner Layout) func() {
	values := NewColumn(c.Type())
	seen := map[string]uint32{}
	value := e.inMemory()
	indexes := make([]uint32, c.Len())
	for row := range indexes {
		index, ok := seen[string(value.value(c, row))]
		if !ok {
			index = uint32(len(seen))
			seen[string(value.Buf)] = index
			values.AppendRange(c, row, row+1)
		}
		indexes[row] = index
	}
	data := e.inLayout(values, inner)
	return func() {
		e.Count(len(indexes))
		e.Byte(byte(vector.IndexWidth(len(seen))))
		e.indexes(indexes, vector.IndexWidth(len(seen)), math.MaxUint32)
		e.Count(len(seen))
		data()
	}
}
