package native

import (
	"slices"

	"github.com/chnative/chnative/internal/vector"
)

// gather adds the listed rows of src to dst, which has the same type.
func gather(dst, src Column, rows []uint32) {
	switch dst := dst.(type) {
	case *FixedColumn:
		dst.Data = vector.GatherCells(dst.Data, src.(*FixedColumn).Data, dst.t.Width, rows)
	case *StringColumn:
		dst.gather(src.(*StringColumn), rows)
	case *NullableColumn:
		from := src.(*NullableColumn)
		dst.Nulls = vector.Gather(dst.Nulls, from.Nulls, rows)
		gather(dst.Values, from.Values, rows)
	case *LowCardinalityColumn:
		from := src.(*LowCardinalityColumn)
		start := len(dst.Keys)
		dst.Keys = vector.Gather(dst.Keys, from.Keys, rows)
		dst.adoptKeys(dst.Keys[start:], from)
	case *ArrayColumn:
		dst.gather(src.(*ArrayColumn), rows)
	case *TupleColumn:
		dst.count(len(rows))
		columns(dst.Elems).gather(src.(*TupleColumn).Elems, rows)
	case *VariantColumn:
		dst.gather(src.(*VariantColumn), rows)
	case *JSONColumn:
		dst.gather(src.(*JSONColumn), rows)
	}
}

func (all columns) gather(src []Column, rows []uint32) {
	for i, c := range all {
		gather(c, src[i], rows)
	}
}

func (c *StringColumn) gather(from *StringColumn, rows []uint32) {
	c.Data, c.Ends = vector.GatherStrings(c.Data, c.Ends, from.Data, from.Ends, rows)
}

// gather adds the listed rows of from, and returns how many elements they have.
func (o *Offsets) gather(from Offsets, rows []uint32) int {
	first := o.total()
	end := first
	*o = slices.Grow(*o, len(rows))
	for _, row := range rows {
		end += int(from[row]) - from.Start(int(row))
		*o = append(*o, uint64(end))
	}
	return end - first
}

// elements lists the elements of rows, of which there are count.
func (o Offsets) elements(rows []uint32, count int) []uint32 {
	elements := make([]uint32, 0, count)
	for _, row := range rows {
		for i := uint32(o.Start(int(row))); i < uint32(o[row]); i++ {
			elements = append(elements, i)
		}
	}
	return elements
}

func (c *ArrayColumn) gather(from *ArrayColumn, rows []uint32) {
	const longList = 32 // from which a copy for each row is cheaper than an index for each element
	count := c.Offsets.gather(from.Offsets, rows)
	if count < longList*len(rows) {
		gather(c.Values, from.Values, from.Offsets.elements(rows, count))
		return
	}
	for _, row := range rows {
		c.Values.AppendRange(from.Values, from.Offsets.Start(int(row)), int(from.Offsets[row]))
	}
}

func (c *VariantColumn) gather(from *VariantColumn, rows []uint32) {
	start := len(c.Tags)
	c.Tags = vector.Gather(c.Tags, from.Tags, rows)
	c.Positions = vector.Gather(c.Positions, from.Positions, rows)
	r := resolver{sources: from.Members}
	r.resolve(c, start)
}

func (c *JSONColumn) gather(from *JSONColumn, rows []uint32) {
	if from.Text.Len() > 0 {
		c.Text.gather(from.Text, rows)
		return
	}
	entries := from.Offsets.elements(rows, c.Offsets.gather(from.Offsets, rows))
	start := len(c.Paths)
	c.Paths = vector.Gather(c.Paths, from.Paths, entries)
	c.adoptPaths(c.Paths[start:], from)
	c.Values.gather(from.Values, entries)
	columns(c.Typed).gather(from.Typed, rows)
}
