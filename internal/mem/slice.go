package mem

import (
	"reflect"
	"unsafe"
)

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// slicesAreHeaders says that a slice of any type is a sliceHeader.
var slicesAreHeaders = !forcePlain && checkSlices()

func checkSlices() bool {
	s := make([]string, 2, 3)
	return unsafe.Sizeof(s) == unsafe.Sizeof(sliceHeader{}) &&
		*(*sliceHeader)(unsafe.Pointer(&s)) == sliceHeader{unsafe.Pointer(&s[0]), 2, 3}
}

// slicesStartAsStrings says that a string is a sliceHeader without its capacity.
var slicesStartAsStrings = slicesAreHeaders && checkStrings()

func checkStrings() bool {
	b := append(make([]byte, 0, 3), "ab"...)
	s := (*string)(unsafe.Pointer(&b))
	return unsafe.Sizeof(*s) <= unsafe.Sizeof(b) && len(*s) == len(b) && unsafe.StringData(*s) == &b[0]
}

// noElements is what an empty slice that is not nil points to.
var noElements [0]uint64

// Elements returns a cursor over the elements of value i, a slice or an array.
func (c Cursor) Elements(i int) Cursor {
	elem := c.t.elem
	switch {
	case c.t.kind == reflect.Slice && slicesAreHeaders:
		s := (*sliceHeader)(c.at(i))
		return Cursor{s.data, elem.size, s.len, elem}
	case c.t.kind == reflect.Slice:
		return OverValue(c.Value(i))
	case c.t.kind == reflect.Array:
		return Cursor{c.at(i), elem.size, c.t.length, elem}
	}
	panic(errType)
}

// SetSlice makes value i a slice of elems, which is not nil and has no spare capacity.
func (c Cursor) SetSlice(i int, elems Cursor) {
	c.One(i).SetSlices(elems, 0, []uint64{uint64(elems.n)})
}

// SetSlices divides elems among the slices. Slice i ends at element ends[i]-base.
func (c Cursor) SetSlices(elems Cursor, base int, ends []uint64) {
	if c.t.kind != reflect.Slice || c.t.elem != elems.t || !elems.Contiguous() {
		panic(errType)
	}
	start := 0
	for i, end := range ends {
		own := elems.Range(start, int(end)-base)
		start += own.n
		if own.n == 0 {
			own.p = unsafe.Pointer(&noElements)
		}
		if slicesAreHeaders {
			*(*sliceHeader)(c.at(i)) = sliceHeader{own.p, own.n, own.n}
		} else {
			c.Value(i).Set(reflect.SliceAt(own.t.goType, own.p, own.n))
		}
	}
}

// A Buffer is memory for a growing number of values of one type. The zero Buffer is ready.
type Buffer struct{ values Cursor }

// Room returns n values, which hold what they last did, or zero if the Buffer has had to grow.
func (b *Buffer) Room(t *Type, n int) Cursor {
	if b.values.Len() < n || b.values.Type() == nil {
		b.values = t.New(max(n, 2*b.values.Len()))
	}
	return b.values.Range(0, n)
}
