package native

import (
	"slices"

	"github.com/chnative/chnative/internal/wire"
)

// gather adds the listed rows of src to dst, which has the same type.
func gather(dst, src Column, rows []uint32) {
	switch dst := dst.(type) {
	case *FixedColumn:
		start := len(dst.Data)
		dst.Data = wire.Extend(dst.Data, len(rows)*dst.t.Width)
		gatherCells(dst.Data[start:], src.(*FixedColumn).Data, dst.t.Width, rows)
	case *StringColumn:
		dst.gather(src.(*StringColumn), rows)
	case *NullableColumn:
		from := src.(*NullableColumn)
		dst.Nulls = appendGathered(dst.Nulls, from.Nulls, rows)
		gather(dst.Values, from.Values, rows)
	case *LowCardinalityColumn:
		from, start := src.(*LowCardinalityColumn), len(dst.Keys)
		dst.Keys = appendGathered(dst.Keys, from.Keys, rows)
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

func gatherCells(dst, src []byte, width int, rows []uint32) {
	switch width {
	case 1:
		gatherValues(dst, src, rows)
	case 2:
		gatherAs[[2]byte](dst, src, rows)
	case 4:
		gatherAs[[4]byte](dst, src, rows)
	case 8:
		gatherAs[[8]byte](dst, src, rows)
	case 16:
		gatherAs[[16]byte](dst, src, rows)
	default:
		for i, row := range rows {
			copy(dst[i*width:(i+1)*width], src[int(row)*width:])
		}
	}
}

func gatherAs[T any](dst, src []byte, rows []uint32) {
	gatherValues(wire.View[T](dst), wire.View[T](src), rows)
}

func gatherValues[T any](dst, src []T, rows []uint32) {
	for i, row := range rows {
		dst[i] = src[row]
	}
}

func appendGathered[T any](dst, src []T, rows []uint32) []T {
	start := len(dst)
	dst = wire.Extend(dst, len(rows))
	gatherValues(dst[start:], src, rows)
	return dst
}

func (c *StringColumn) gather(from *StringColumn, rows []uint32) {
	c.Ends = wire.Extend(c.Ends, len(rows))
	ends := c.Ends[len(c.Ends)-len(rows):]
	start := len(c.Data)
	end := start
	for i, row := range rows {
		end += from.Ends[row] - from.Start(int(row))
		ends[i] = end
	}
	c.Data = wire.Extend(c.Data, end-start)
	for i, row := range rows {
		copy(c.Data[start:ends[i]], from.Data[from.Start(int(row)):])
		start = ends[i]
	}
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
	c.Tags = appendGathered(c.Tags, from.Tags, rows)
	c.Positions = appendGathered(c.Positions, from.Positions, rows)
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
	c.Paths = appendGathered(c.Paths, from.Paths, entries)
	c.adoptPaths(c.Paths[start:], from)
	c.Values.gather(from.Values, entries)
	columns(c.Typed).gather(from.Typed, rows)
}

// renumber replaces each index, all of which are below limit, with what
// translate returns for it. It asks once for each, unless indexes are few.
func renumber(indexes []uint32, limit int, translate func(uint32) uint32) {
	if len(indexes) < 8+limit/16 {
		for i, index := range indexes {
			indexes[i] = translate(index)
		}
		return
	}
	known := make([]uint32, limit) // one more than the result, or 0
	for i, index := range indexes {
		if known[index] == 0 {
			known[index] = translate(index) + 1
		}
		indexes[i] = known[index] - 1
	}
}
