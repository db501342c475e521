package native

// A QBit is sent as bit planes. For each group of stride elements there is one
// plane per bit, highest first, and each plane is a column of (stride+7)/8
// bytes a row, with the group's first element in the lowest bit of the last byte.

// eachBit visits every bit of a QBit column: the byte and mask that it has in
// the planes, and in the plain values.
func (t *Type) eachBit(rows int, visit func(plane int, planeMask byte, value int, valueMask byte)) {
	width, rowBytes, start := t.Elems[0].Width, (t.stride+7)/8, 0
	for group := 0; group < t.Dimension; group += t.stride {
		for bit := 8*width - 1; bit >= 0; bit-- {
			for row := range rows {
				for j := range t.stride {
					visit(start+rowBytes-1-j/8, 1<<(j%8), (row*t.Dimension+group+j)*width+bit/8, 1<<(bit%8))
				}
				start += rowBytes
			}
		}
	}
}

func (t *Type) planeBytesPerRow() int {
	return clampInt(uint64(t.Dimension/t.stride) * uint64(8*t.Elems[0].Width) * uint64((t.stride+7)/8))
}

func (c *ArrayColumn) readPlanes(d *decoder, rows int) {
	planes := d.borrow(rows, c.t.planeBytesPerRow())
	if len(planes) == 0 {
		return
	}
	c.AppendZeros(rows)
	values := c.Values.(*FixedColumn).Data
	c.t.eachBit(rows, func(plane int, planeMask byte, value int, valueMask byte) {
		if planes[plane]&planeMask != 0 {
			values[value] |= valueMask
		}
	})
}

func (c *ArrayColumn) writePlanes(e *encoder) {
	planes, values := make([]byte, c.Len()*c.t.planeBytesPerRow()), c.Values.(*FixedColumn).Data
	c.t.eachBit(c.Len(), func(plane int, planeMask byte, value int, valueMask byte) {
		if values[value]&valueMask != 0 {
			planes[plane] |= planeMask
		}
	})
	e.Raw(planes)
}
