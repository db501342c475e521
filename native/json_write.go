package native

import (
	"cmp"
	"slices"
	"sync"

	"github.com/chnative/chnative/internal/mem"
)

func (c *JSONColumn) encode(e *encoder) func() {
	if c.Text.Len() > 0 {
		e.Uint(8, jsonText)
		return c.Text.encode(e)
	}
	paths := c.pathsToList()
	switch {
	case c.flattened:
		e.Uint(8, jsonFlattened)
	case e.Revision >= revisionDynamicV2:
		e.Uint(8, jsonV2)
	default:
		e.Uint(8, jsonV1)
		e.Count(len(paths))
	}
	e.Count(len(paths))
	for _, path := range paths {
		e.String(c.Names[path])
	}
	listed, shared := c.split(e.inMemory(), paths)
	parts := slices.Concat(c.Typed, listed)
	if !c.flattened {
		parts = append(parts, shared.ArrayColumn)
	}
	writeData := columns(parts).encode(e)
	return func() {
		writeData()
		for _, column := range listed {
			column.Truncate(0)
			pathColumns.Put(column)
		}
	}
}

// pathColumns are empty Dynamic columns for split, which would otherwise make
// several times a block's size in garbage.
var pathColumns = sync.Pool{New: func() any { return new(VariantColumn) }}

// split is the counterpart of merge. It makes a column for each of paths.
func (c *JSONColumn) split(value *encoder, paths []uint32) (listed []Column, shared sharedData) {
	rows := len(c.Offsets)
	byPath := make([]*VariantColumn, len(c.Names))
	for _, path := range paths {
		column := pathColumns.Get().(*VariantColumn)
		byPath[path] = column
		column.typed = c.Values.typed
		column.flattened = c.flattened
		column.AppendZeros(rows)
	}
	shared = newSharedData()
	shared.Offsets = make(Offsets, rows)
	for row, end := range c.Offsets {
		for i := c.Offsets.Start(row); i < int(end); i++ {
			if to := byPath[c.Paths[i]]; to != nil {
				to.Tags[row] = c.Values.Tags[i]
				to.Positions[row] = c.Values.Positions[i]
			} else {
				shared.paths.Append(mem.StringBytes(c.Path(i)))
				shared.values.Append(value.value(c.Values, i))
			}
		}
		shared.Offsets[row] = uint64(shared.paths.Len())
	}
	r := resolver{sources: c.Values.Members}
	for _, path := range paths {
		r.resolve(byPath[path], 0)
		listed = append(listed, byPath[path])
	}
	return listed, shared
}

// pathsToList picks the paths that get a column of their own, by rising name.
func (c *JSONColumn) pathsToList() (paths []uint32) {
	uses := make([]int, len(c.Names))
	for _, path := range c.Paths {
		uses[path]++
		if uses[path] == 1 {
			paths = append(paths, path)
		}
	}
	byName := func(a, b uint32) int { return cmp.Compare(c.Names[a], c.Names[b]) }
	slices.SortFunc(paths, func(a, b uint32) int { return cmp.Or(cmp.Compare(uses[b], uses[a]), byName(a, b)) })
	// A listed path costs a byte in every row. Past the first few, rare ones go
	// to the shared data, so that the block grows with its entries alone.
	const rarity = 64
	for n, path := range paths {
		if !c.flattened && (n == c.t.MaxPaths || n >= rarity && uses[path] < len(c.Offsets)/rarity) {
			paths = paths[:n]
			break
		}
	}
	slices.SortFunc(paths, byName)
	return paths
}
