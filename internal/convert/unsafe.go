package convert

import (
	"math/big"
	"reflect"
	"unsafe"

	"github.com/shopspring/decimal"
)

// This file holds all of the package's pointer arithmetic. The rest relies on
// one rule: a plan compiled for a Go type is only run on cursors over that type.

// A cursor addresses Go values that lie stride bytes apart, such as one field
// in a slice of structs. It never points past the last of them.
type cursor struct {
	p      unsafe.Pointer
	stride uintptr
}

func at[T any](c cursor, i int) *T { return (*T)(unsafe.Add(c.p, uintptr(i)*c.stride)) }

// from returns a cursor that starts at value i, which must exist.
func (c cursor) from(i int) cursor { return cursor{unsafe.Add(c.p, uintptr(i)*c.stride), c.stride} }

// field returns a cursor over the part of each value at an offset.
func (c cursor) field(offset uintptr) cursor { return cursor{unsafe.Add(c.p, offset), c.stride} }

// value returns value i, addressable.
func (c cursor) value(t reflect.Type, i int) reflect.Value {
	return reflect.NewAt(t, c.from(i).p).Elem()
}

// bytes returns the memory of value i, which must hold no pointers.
func (c cursor) bytes(i, size int) []byte { return unsafe.Slice(at[byte](c, i), size) }

// pointee returns a cursor over what pointer i points to, and whether it is not nil.
func (c cursor) pointee(i int) (cursor, bool) {
	p := *at[unsafe.Pointer](c, i)
	return cursor{p: p}, p != nil
}

// warm reads through n values in order, which the processor's prefetcher can
// follow, as it cannot the strides of one field.
func (c cursor) warm(n int) (sum byte) {
	const cacheLine = 64
	for offset := uintptr(0); offset < uintptr(n)*c.stride; offset += cacheLine {
		sum += *(*byte)(unsafe.Add(c.p, offset))
	}
	return sum
}

// copyShort copies s, of 4 to 16 bytes, to the start of dst, which has room.
// Four moves that overlap do that without the branches on the length that copy mispredicts.
func copyShort(dst *byte, s string) {
	to, from, last, inner := unsafe.Pointer(dst), unsafe.Pointer(unsafe.StringData(s)), len(s)-4, len(s)>>3<<2
	*(*[4]byte)(to) = *(*[4]byte)(from)
	*(*[4]byte)(unsafe.Add(to, inner)) = *(*[4]byte)(unsafe.Add(from, inner))
	*(*[4]byte)(unsafe.Add(to, last-inner)) = *(*[4]byte)(unsafe.Add(from, last-inner))
	*(*[4]byte)(unsafe.Add(to, last)) = *(*[4]byte)(unsafe.Add(from, last))
}

// isNil is for pointers, slices and maps.
func (c cursor) isNil(i int) bool { return *at[unsafe.Pointer](c, i) == nil }

func (c cursor) setPointer(i int, to cursor) { *at[unsafe.Pointer](c, i) = to.p }

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// elements returns a cursor over the elements of slice i, and their number.
func (c cursor) elements(i int, size uintptr) (cursor, int) {
	s := at[sliceHeader](c, i)
	return cursor{s.data, size}, s.len
}

// noElements is what an empty slice that is not nil points to.
var noElements [0]uint64

// setSlice makes value i a slice of n elements from index first of all.
func (c cursor) setSlice(i int, all cursor, first, n int) {
	s := sliceHeader{unsafe.Pointer(&noElements), n, n}
	if n > 0 {
		s.data = all.from(first).p
	}
	*at[sliceHeader](c, i) = s
}

// asSlice returns n values that lie side by side.
func asSlice[T any](c cursor, n int) []T { return unsafe.Slice((*T)(c.p), n) }

func sizeOf[T any]() uintptr { return unsafe.Sizeof(*(*T)(nil)) }

func over[T any](s []T) cursor { return cursor{unsafe.Pointer(unsafe.SliceData(s)), sizeOf[T]()} }

func overOne[T any](p *T) cursor { return cursor{p: unsafe.Pointer(p)} }

func overBytes(b []byte, width int) cursor {
	return cursor{unsafe.Pointer(unsafe.SliceData(b)), uintptr(width)}
}

// overValue returns a cursor over the elements of a slice, or what a pointer points to.
func overValue(v reflect.Value) cursor { return cursor{v.UnsafePointer(), v.Type().Elem().Size()} }

// A box is the layout of an empty interface. Data points to the value, unless
// the value is itself a single pointer.
type box struct{ typ, data unsafe.Pointer }

// A typeID identifies the dynamic type of an interface, cheaply.
type typeID = unsafe.Pointer

func typeOf(v any) typeID { return (*box)(unsafe.Pointer(&v)).typ }

// pointeeOf returns a cursor over what the pointer in v points to, and whether it is not nil.
func pointeeOf(v any) (cursor, bool) {
	p := (*box)(unsafe.Pointer(&v)).data
	return cursor{p: p}, p != nil
}

// An addresser points at the values of one Go type. It spares each the lookup
// of the pointer's type that [cursor.value] makes.
type addresser struct{ pointerType typeID }

func addresserOf(g reflect.Type) addresser {
	return addresser{typeOf(reflect.Zero(reflect.PointerTo(g)).Interface())}
}

// pointer returns a pointer to value i.
func (a addresser) pointer(c cursor, i int) (pointer any) {
	*(*box)(unsafe.Pointer(&pointer)) = box{a.pointerType, c.from(i).p}
	return pointer
}

// value returns value i, addressable.
func (a addresser) value(c cursor, i int) reflect.Value {
	return reflect.ValueOf(a.pointer(c, i)).Elem()
}

// boxing tells how the values of a type go in an interface.
type boxing struct {
	id     typeID
	direct bool
}

func boxingOf(t reflect.Type) boxing {
	zero := reflect.Zero(t).Interface()
	b := (*box)(unsafe.Pointer(&zero))
	return boxing{b.typ, b.data == nil}
}

// box sets interface i of dst to the value at src without copying it, so
// that value must never change again.
func (b boxing) box(dst cursor, i int, src cursor) {
	if b.direct {
		src, _ = src.pointee(0)
	}
	*at[box](dst, i) = box{b.id, src.p}
}

// unbox returns a read-only cursor over the value in *v.
func (b boxing) unbox(v *any) cursor {
	data := &(*box)(unsafe.Pointer(v)).data
	if b.direct {
		return overOne(data)
	}
	return cursor{p: *data}
}

// SameBox reports whether a and b are copies of one interface value, rather than merely equal.
func SameBox(a, b any) bool { return *(*box)(unsafe.Pointer(&a)) == *(*box)(unsafe.Pointer(&b)) }

// decimalParts mirrors decimal.Decimal, whose own accessors allocate twice for
// each value. decimalIsMirrored guards against a release that changes it.
type decimalParts struct {
	value *big.Int
	exp   int32
}

var decimalIsMirrored = decimalType.NumField() == 2 &&
	decimalType.Field(0).Type == reflect.TypeFor[*big.Int]() && decimalType.Field(1).Type.Kind() == reflect.Int32

// newDecimal takes ownership of coefficient.
func newDecimal(coefficient *big.Int, exp int32) decimal.Decimal {
	if !decimalIsMirrored {
		return decimal.NewFromBigInt(coefficient, exp)
	}
	parts := decimalParts{coefficient, exp}
	return *(*decimal.Decimal)(unsafe.Pointer(&parts))
}

// peekCoefficient returns d's coefficient, which must not be changed, or nil if that takes coefficientOf.
func peekCoefficient(d *decimal.Decimal) *big.Int {
	if !decimalIsMirrored {
		return nil
	}
	if value := (*decimalParts)(unsafe.Pointer(d)).value; value != nil {
		return value
	}
	return &zeroCoefficient
}

var zeroCoefficient big.Int

// coefficientOf returns d's coefficient, which must not be changed.
func coefficientOf(d decimal.Decimal) *big.Int {
	if value := peekCoefficient(&d); value != nil {
		return value
	}
	return d.Coefficient()
}
