package native

// readColumn fills c, which is empty, from its form on the wire.
func (d *decoder) readColumn(c Column, l Layout, rows int) {
	if l.Serialization&Detached != 0 {
		l.Serialization &^= Detached
		d.Decompress(d.Append(nil, d.Length(), 1), "detached column", func() { d.readColumn(c, l, rows) })
		return
	}
	r := expander(c, l)
	r.readPrefix(d)
	if d.Err() == nil {
		r.readData(d, rows)
	}
}

// expander returns what reads layout l into the plain column c.
func expander(c Column, l Layout) columnReader {
	switch {
	case l.Serialization&Replicated != 0:
		l.Serialization &^= Replicated
		values := NewColumn(c.Type())
		return replicatedReader{expander(values, l), values, c}
	case l.Serialization&Sparse != 0:
		l.Serialization &^= Sparse
		values := NewColumn(withoutNulls(c).Type())
		return sparseReader{expander(values, l), values, c}
	case l.Elems != nil:
		var elems tupleReader
		for i, elem := range c.(*TupleColumn).Elems {
			elems = append(elems, expander(elem, l.Elems[i]))
		}
		return elems
	}
	return c
}

// withoutNulls returns the column that a sparse form takes its values from.
func withoutNulls(c Column) Column {
	if nullable, ok := c.(*NullableColumn); ok {
		return nullable.Values
	}
	return c
}

type tupleReader []columnReader

func (r tupleReader) readPrefix(d *decoder) {
	for _, elem := range r {
		elem.readPrefix(d)
	}
}

func (r tupleReader) readData(d *decoder, rows int) {
	for _, elem := range r {
		elem.readData(d, rows)
	}
}

type sparseReader struct {
	columnReader
	values, out Column
}

func (r sparseReader) readData(d *decoder, rows int) {
	gaps := d.Gaps(rows)
	width := zeroSize(r.out.Type())
	if d.ExpandSparse(rows, width) {
		r.columnReader.readData(d, len(gaps)-1)
	}
	if d.Err() != nil {
		return
	}
	if len(gaps) > 1 && rows*width > 1<<20 {
		// Allocate once, since growing would take several times what was counted.
		r.out.AppendZeros(rows)
		r.out.Truncate(0)
	}
	nullable, _ := r.out.(*NullableColumn)
	dense := withoutNulls(r.out)
	for i, gap := range gaps[:len(gaps)-1] {
		r.out.AppendZeros(gap)
		dense.AppendRange(r.values, i, i+1)
		if nullable != nil {
			nullable.Nulls = append(nullable.Nulls, 0)
		}
	}
	r.out.AppendZeros(gaps[len(gaps)-1])
}

type replicatedReader struct {
	columnReader
	values, out Column
}

func (r replicatedReader) readData(d *decoder, rows int) {
	if n := d.Length(); n != rows {
		d.Failf("replicated column has %d rows, not %d", n, rows)
	}
	width := int(d.Byte())
	if width != 1 && width != 2 && width != 4 && width != 8 {
		d.Failf("replicated column has indexes of %d bytes", width)
	}
	indexes, largest := d.Indexes(nil, rows, width)
	count := d.Length()
	if rows > 0 && largest >= uint64(count) {
		d.Failf("replicated index %d is outside the %d values", largest, count)
	}
	if d.Err() == nil {
		r.columnReader.readData(d, count)
	}
	if d.Err() == nil && r.fits(d, indexes, count) {
		gather(r.out, r.values, indexes)
	}
}

// fits charges for the expanded column before any of it is made.
func (r replicatedReader) fits(d *decoder, indexes []uint32, count int) bool {
	if t := r.out.Type(); t.Width > 0 || t.Kind == KindLowCardinality {
		return d.Expand(len(indexes), max(t.Width, 4))
	}
	uses := make([]uint32, count)
	for _, i := range indexes {
		uses[i]++
	}
	// Only lists grow as they are gathered.
	grows := r.out.Type().Base().Kind > KindString
	one := NewColumn(r.out.Type())
	for i, n := range uses {
		if n == 0 {
			continue
		}
		one.Truncate(0)
		one.AppendRange(r.values, i, i+1)
		if !d.Expand(int(n), one.Size()) || grows && !d.Copy(int(n)*one.Size(), 2) {
			return false
		}
	}
	return true
}
