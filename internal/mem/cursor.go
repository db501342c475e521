package mem

import (
	"errors"
	"reflect"
	"unsafe"
)

// What misuse panics with. They are plain values, so that the checks can be inlined.
var (
	errRange = errors.New("mem: index out of range")
	errType  = errors.New("mem: the values have another type")
)

// A Cursor addresses values of one type that lie a fixed distance apart, such
// as one field in a slice of structs. It never points past the last of them.
type Cursor struct {
	p      unsafe.Pointer
	stride uintptr
	n      int
	t      *Type
}

// Over returns a cursor over s. T must be t's type.
func Over[T any](t *Type, s []T) Cursor {
	if _, ok := t.own.(*T); !ok {
		panic(errType)
	}
	return Cursor{unsafe.Pointer(unsafe.SliceData(s)), t.size, len(s), t}
}

// One returns a cursor over *p. T must be t's type.
func One[T any](t *Type, p *T) Cursor {
	if _, ok := t.own.(*T); !ok || p == nil {
		panic(errType)
	}
	return Cursor{unsafe.Pointer(p), t.size, 1, t}
}

// OverValue returns a cursor over the elements of a slice, or over what a pointer points to, if anything.
func OverValue(v reflect.Value) Cursor {
	t := TypeOf(v.Type().Elem())
	switch {
	case v.Kind() == reflect.Slice:
		return Cursor{v.UnsafePointer(), t.size, v.Len(), t}
	case v.Kind() != reflect.Pointer:
		panic(errType)
	case v.IsNil():
		return t.New(0)
	}
	return Cursor{v.UnsafePointer(), t.size, 1, t}
}

// Len returns the number of values.
func (c Cursor) Len() int { return c.n }

// Type returns the type of the values.
func (c Cursor) Type() *Type { return c.t }

// Contiguous reports whether the values lie side by side, as a slice's do.
func (c Cursor) Contiguous() bool { return c.stride == c.t.size || c.n <= 1 }

func (c Cursor) at(i int) unsafe.Pointer {
	if uint(i) >= uint(c.n) {
		panic(errRange)
	}
	return unsafe.Add(c.p, uintptr(i)*c.stride)
}

// One returns a cursor over value i.
func (c Cursor) One(i int) Cursor { return Cursor{c.at(i), c.stride, 1, c.t} }

// Range returns a cursor over values lo to hi.
func (c Cursor) Range(lo, hi int) Cursor {
	if uint(hi) > uint(c.n) || uint(lo) > uint(hi) {
		panic(errRange)
	}
	if lo < hi {
		c.p = unsafe.Add(c.p, uintptr(lo)*c.stride)
	}
	c.n = hi - lo
	return c
}

// Column returns a cursor over one column of values that are rows of the given width, laid end to end.
func (c Cursor) Column(index, width int) Cursor {
	if index < 0 || index >= width {
		panic(errRange)
	}
	rows := c.n / width
	if rows == 0 {
		return c.Range(0, 0)
	}
	return Cursor{c.at(index), c.stride * uintptr(width), rows, c.t}
}

// Field returns a cursor over a part of each value.
func (c Cursor) Field(f Field) Cursor {
	if f.owner != c.t {
		panic(errType)
	}
	if c.n > 0 {
		c.p = unsafe.Add(c.p, f.offset)
	}
	c.t = f.t
	return c
}

// Value returns value i, addressable.
func (c Cursor) Value(i int) reflect.Value { return reflect.ValueOf(c.Addr(i)).Elem() }

// Values is a typed view of a cursor.
type Values[T any] struct {
	p      unsafe.Pointer
	stride uintptr
	n      int
}

// View returns c's values as T. That must be their type, or else the plain type that it is
// defined as: a sized number, string, []byte, [16]byte, any, map[string]any, time.Time,
// big.Int, decimal.Decimal or netip.Addr.
func View[T any](c Cursor) Values[T] {
	if _, ok := c.t.base.(*T); !ok {
		if _, ok := c.t.own.(*T); !ok {
			panic(errType)
		}
	}
	return Values[T]{c.p, c.stride, c.n}
}

// Len returns the number of values.
func (v Values[T]) Len() int { return v.n }

// At returns the address of value i.
func (v Values[T]) At(i int) *T {
	if uint(i) >= uint(v.n) {
		panic(errRange)
	}
	return (*T)(unsafe.Add(v.p, uintptr(i)*v.stride))
}

// At returns the address of value i, by the rules of [View].
func At[T any](c Cursor, i int) *T {
	if _, ok := c.t.base.(*T); !ok {
		if _, ok := c.t.own.(*T); !ok {
			panic(errType)
		}
	}
	return (*T)(c.at(i))
}

// Slice returns values that lie side by side, by the rules of [View].
func Slice[T any](c Cursor) []T {
	if !c.Contiguous() {
		panic(errType)
	}
	return unsafe.Slice((*T)(View[T](c).p), c.n)
}

// IsNil reports whether value i, a pointer, slice, map or function, is nil.
func (c Cursor) IsNil(i int) bool {
	if c.t.nilIsZeroWord {
		return *(*unsafe.Pointer)(c.at(i)) == nil
	}
	return c.Value(i).IsNil()
}

// Prefetch reads through values that lie side by side, in an order that the processor can
// foresee. It cannot foresee the reads of one field of wide structs, which then find them in cache.
// What it reads is not used, so other goroutines may be writing fields that are not columns.
//
//go:norace
//go:noinline
func (c Cursor) Prefetch() (sum byte) {
	const cacheLine = 64
	if !c.Contiguous() {
		panic(errType)
	}
	for offset := uintptr(0); offset < uintptr(c.n)*c.t.size; offset += cacheLine {
		sum += *(*byte)(unsafe.Add(c.p, offset))
	}
	return sum // so that the reads are not optimized away
}

// HasNil reports whether any of the values is nil.
func (c Cursor) HasNil() bool {
	byWord := c.t.nilIsZeroWord
	for i := range c.n {
		if byWord && *(*unsafe.Pointer)(c.at(i)) == nil || !byWord && c.Value(i).IsNil() {
			return true
		}
	}
	return false
}

// MarkNil sets flag i to 1 if pointer i is nil, and leaves the others as they are.
func (c Cursor) MarkNil(flags []byte) {
	if c.t.kind != reflect.Pointer {
		panic(errType)
	}
	for i := range flags {
		var flag byte
		if *(*unsafe.Pointer)(c.at(i)) == nil {
			flag = 1
		}
		flags[i] |= flag
	}
}

// Pointee returns a cursor over what pointer i points to, and false if it is nil.
func (c Cursor) Pointee(i int) (Cursor, bool) {
	if c.t.kind != reflect.Pointer {
		panic(errType)
	}
	target := Cursor{p: *(*unsafe.Pointer)(c.at(i)), t: c.t.elem}
	if target.p != nil {
		target.n = 1
	}
	return target, target.p != nil
}

// SetPointer makes pointer i point to value j of targets.
func (c Cursor) SetPointer(i int, targets Cursor, j int) {
	if c.t.kind != reflect.Pointer || c.t.elem != targets.t {
		panic(errType)
	}
	*(*unsafe.Pointer)(c.at(i)) = targets.at(j)
}

// MovePointee copies what pointer i points to into value i of targets, and points
// it there. It reports false if the pointer is nil.
func (c Cursor) MovePointee(i int, targets Cursor) bool {
	if c.t.kind != reflect.Pointer || c.t.elem != targets.t {
		panic(errType)
	}
	pointer := (*unsafe.Pointer)(c.at(i))
	if *pointer == nil {
		return false
	}
	target := targets.at(i)
	targets.t.ops.set(target, *pointer)
	*pointer = target
	return true
}

// PointTo makes each pointer point to the value of targets with its index.
func (c Cursor) PointTo(targets Cursor) {
	for i := range c.n {
		c.SetPointer(i, targets, i)
	}
}
