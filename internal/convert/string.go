package convert

import (
	"bytes"
	"slices"
	"sort"

	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/vector"
	"github.com/chnative/chnative/native"
)

func encodeStrings(_ *State, c native.Column, src mem.Cursor) error {
	column := c.(*native.StringColumn)
	vector.AppendStrings(&column.Data, &column.Ends, mem.View[string](src))
	return nil
}

func encodeBytes(_ *State, c native.Column, src mem.Cursor) error {
	column := c.(*native.StringColumn)
	vector.AppendStrings(&column.Data, &column.Ends, mem.AsStrings(src))
	return nil
}

// decodeStrings and decodeBytes copy a slab's worth of a column's memory at once, and divide it.
func decodeStrings(_ *State, c native.Column, first int, dst mem.Cursor) error {
	decodeSlabs(c, first, dst, func(b []byte) string { return string(b) })
	return nil
}

func decodeBytes(_ *State, c native.Column, first int, dst mem.Cursor) error {
	decodeSlabs(c, first, dst, bytes.Clone)
	// An append must not run into the next value, and nil is for NULL.
	values := mem.View[[]byte](dst)
	for i := range values.Len() {
		if value := values.At(i); *value == nil {
			*value = []byte{}
		} else {
			*value = slices.Clip(*value)
		}
	}
	return nil
}

func decodeSlabs[S string | []byte](c native.Column, first int, dst mem.Cursor, clone func([]byte) S) {
	column, ok := c.(*native.StringColumn)
	if !ok {
		decodeFixedSlabs(c, first, dst, clone)
		return
	}
	for start := 0; start < dst.Len(); {
		base := column.Start(first + start)
		ends := column.Ends[first+start : first+dst.Len()]
		if ends[len(ends)-1]-base > slabBytes {
			ends = ends[:max(sort.SearchInts(ends, base+slabBytes+1), 1)]
		}
		slab := clone(column.Data[base:ends[len(ends)-1]])
		vector.CutStrings(mem.View[S](dst.Range(start, start+len(ends))), slab, base, ends)
		start += len(ends)
	}
}

func decodeFixedSlabs[S string | []byte](c native.Column, first int, dst mem.Cursor, clone func([]byte) S) {
	width := c.Type().Width
	out := mem.View[S](dst)
	most := max(slabBytes/width, 1)
	for start := 0; start < out.Len(); start += most {
		n := min(most, out.Len()-start)
		slab := clone(cellsOf(c, first+start, n))
		for i := range n {
			*out.At(start + i) = slab[i*width : (i+1)*width]
		}
	}
}
