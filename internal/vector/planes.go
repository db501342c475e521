package vector

// Planes is the shape of vectors that are stored as bit planes, as a QBit's are.
// For each group of Stride elements there is one plane per bit, highest first.
// A plane has (Stride+7)/8 bytes a row, with the group's first element in the
// lowest bit of the last byte.
type Planes struct {
	Dimension, Stride int
	Width             int // of an element, in bytes
}

// RowSize returns the bytes that one vector takes in all the planes.
func (p Planes) RowSize() uint64 {
	return uint64(p.Dimension/p.Stride) * uint64(8*p.Width) * uint64((p.Stride+7)/8)
}

// Join sets the bits of values, which is zeroed, from planes.
func (p Planes) Join(values, planes []byte) {
	p.eachBit(len(values), func(plane int, planeMask byte, value int, valueMask byte) {
		if planes[plane]&planeMask != 0 {
			values[value] |= valueMask
		}
	})
}

// Split sets the bits of planes, which is zeroed, from values.
func (p Planes) Split(planes, values []byte) {
	p.eachBit(len(values), func(plane int, planeMask byte, value int, valueMask byte) {
		if values[value]&valueMask != 0 {
			planes[plane] |= planeMask
		}
	})
}

// eachBit visits every bit of size bytes of values: the byte and mask that it
// has in the planes, and in the values.
func (p Planes) eachBit(size int, visit func(plane int, planeMask byte, value int, valueMask byte)) {
	rows := size / p.Width / p.Dimension
	rowBytes := (p.Stride + 7) / 8
	start := 0
	for group := 0; group < p.Dimension; group += p.Stride {
		for bit := 8*p.Width - 1; bit >= 0; bit-- {
			for row := range rows {
				for j := range p.Stride {
					visit(start+rowBytes-1-j/8, 1<<(j%8), (row*p.Dimension+group+j)*p.Width+bit/8, 1<<(bit%8))
				}
				start += rowBytes
			}
		}
	}
}
