package mem

import (
	"net/netip"
	"reflect"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"
)

// Set copies value j of src to value i.
func (c Cursor) Set(i int, src Cursor, j int) {
	if c.t != src.t {
		panic(errType)
	}
	c.t.ops.set(c.at(i), src.at(j))
}

// Copy sets the first values to all of src's.
func (c Cursor) Copy(src Cursor) {
	if c.t != src.t {
		panic(errType)
	}
	c.t.ops.copy(c.Range(0, src.n), src)
}

// Gather sets each value i to value indexes[i] of src.
func (c Cursor) Gather(src Cursor, indexes []uint32) {
	if c.t != src.t {
		panic(errType)
	}
	c.t.ops.gather(c, src, indexes)
}

// GatherPointees sets each value i to field f of what pointer i points to, or to
// zero if that is nil. It reports whether any was.
func (c Cursor) GatherPointees(pointers Cursor, f Field) (hasNil bool) {
	if c.t != f.t || pointers.t.kind != reflect.Pointer || pointers.t.elem != f.owner {
		panic(errType)
	}
	return c.t.ops.load(c, pointers, f.offset)
}

// Clear zeroes the values.
func (c Cursor) Clear() {
	if c.Contiguous() {
		c.t.ops.clear(c.p, c.n)
		return
	}
	for i := range c.n {
		c.t.ops.clear(c.at(i), 1)
	}
}

// operations allocate and copy the values of all types with one layout.
type operations struct {
	alloc  func(n int) unsafe.Pointer
	clear  func(p unsafe.Pointer, n int)
	set    func(dst, src unsafe.Pointer)
	copy   func(dst, src Cursor)
	gather func(dst, src Cursor, indexes []uint32)
	load   func(dst, pointers Cursor, offset uintptr) (hasNil bool)
}

var (
	numberOps = [...]*operations{
		1: typedOperations[uint8](),
		2: typedOperations[uint16](),
		4: typedOperations[uint32](),
		8: typedOperations[uint64](),
	}
	stringOps  = typedOperations[string]()
	anyOps     = typedOperations[any]()
	pointerOps = typedOperations[unsafe.Pointer]()
	sliceOps   = typedOperations[sliceHeader]()

	opsByBase = map[reflect.Type]*operations{
		reflect.TypeFor[string]():         stringOps,
		reflect.TypeFor[any]():            anyOps,
		reflect.TypeFor[[16]byte]():       typedOperations[[16]byte](),
		reflect.TypeFor[map[string]any](): typedOperations[map[string]any](),
		timeType:                          typedOperations[time.Time](),
		decimalType:                       typedOperations[decimal.Decimal](),
		addrType:                          typedOperations[netip.Addr](),
	}
)

func operationsFor(g, base reflect.Type) *operations {
	switch kind := g.Kind(); {
	case isNumber(kind):
		return numberOps[g.Size()]
	case opsByBase[base] != nil:
		return opsByBase[base]
	case kind == reflect.Array && g.Elem().Kind() == reflect.Uint8:
		return byteArrayOperations(g)
	case kind == reflect.Pointer, kind == reflect.Map && mapsArePointers:
		return pointerOps
	case kind == reflect.Slice && slicesAreHeaders:
		return sliceOps
	}
	return reflectedOperations(g)
}

// typedOperations is not inlined, because nothing would then be inlined into its closures.
//
//go:noinline
func typedOperations[T any]() *operations {
	return &operations{
		alloc: func(n int) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(make([]T, n))) },
		clear: func(p unsafe.Pointer, n int) { clear(unsafe.Slice((*T)(p), n)) },
		set:   func(dst, src unsafe.Pointer) { *(*T)(dst) = *(*T)(src) },
		copy: func(dst, src Cursor) {
			if dst.n > 8 && dst.Contiguous() && src.Contiguous() {
				copy(unsafe.Slice((*T)(dst.p), dst.n), unsafe.Slice((*T)(src.p), src.n))
				return
			}
			for i := range uintptr(min(dst.n, src.n)) {
				*(*T)(unsafe.Add(dst.p, i*dst.stride)) = *(*T)(unsafe.Add(src.p, i*src.stride))
			}
		},
		gather: func(dst, src Cursor, indexes []uint32) {
			for i, index := range indexes {
				*(*T)(dst.at(i)) = *(*T)(src.at(int(index)))
			}
		},
		load: func(dst, pointers Cursor, offset uintptr) (hasNil bool) {
			var zero T
			for i := range pointers.n {
				value := &zero
				if target := *(*unsafe.Pointer)(pointers.at(i)); target != nil {
					value = (*T)(unsafe.Add(target, offset))
				}
				hasNil = hasNil || value == &zero
				*(*T)(dst.at(i)) = *value
			}
			return hasNil
		},
	}
}

func byteArrayOperations(g reflect.Type) *operations {
	ops := reflectedOperations(g)
	size := g.Size()
	ops.set = func(dst, src unsafe.Pointer) {
		copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
	}
	ops.copy = func(dst, src Cursor) {
		if dst.Contiguous() && src.Contiguous() {
			copy(dst.AllBytes(), src.AllBytes())
			return
		}
		for i := range dst.n {
			copy(dst.Bytes(i), src.Bytes(i))
		}
	}
	return ops
}

func reflectedOperations(g reflect.Type) *operations {
	slice := reflect.SliceOf(g)
	null := reflect.Zero(reflect.PointerTo(g)).Interface()
	value := func(p unsafe.Pointer) reflect.Value { return reflect.ValueOf(pointerAt(null, p)).Elem() }
	set := func(dst, src unsafe.Pointer) { value(dst).Set(value(src)) }
	return &operations{
		alloc: func(n int) unsafe.Pointer {
			if n == 1 {
				return reflect.New(g).UnsafePointer()
			}
			return reflect.MakeSlice(slice, n, n).UnsafePointer()
		},
		clear: func(p unsafe.Pointer, n int) {
			if n == 1 {
				value(p).SetZero()
			} else if n > 0 {
				reflect.SliceAt(g, p, n).Clear()
			}
		},
		set: set,
		copy: func(dst, src Cursor) {
			for i := range dst.n {
				set(dst.at(i), src.at(i))
			}
		},
		gather: func(dst, src Cursor, indexes []uint32) {
			for i, index := range indexes {
				set(dst.at(i), src.at(int(index)))
			}
		},
		load: func(dst, pointers Cursor, offset uintptr) (hasNil bool) {
			for i := range pointers.n {
				if target := *(*unsafe.Pointer)(pointers.at(i)); target != nil {
					set(dst.at(i), unsafe.Add(target, offset))
				} else {
					value(dst.at(i)).SetZero()
					hasNil = true
				}
			}
			return hasNil
		},
	}
}
