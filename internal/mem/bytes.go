// The wire is little-endian, and columns are views of its bytes. On any other
// processor this file is left out, and the build fails for want of it.

//go:build 386 || amd64 || arm || arm64 || loong64 || mips64le || mipsle || ppc64le || riscv64 || wasm

package mem

import "unsafe"

// PointerFree lists the types whose memory may be used as bytes.
type PointerFree interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uint |
		~float32 | ~float64 | ~[4]byte | ~[8]byte | ~[16]byte
}

// FromBytes returns b's memory as a []T. It must start at a multiple of T's size within its allocation.
func FromBytes[T PointerFree](b []byte) []T {
	var zero T
	size := int(unsafe.Sizeof(zero))
	if cap(b) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), cap(b)/size)[:len(b)/size]
}

// Bytes returns s's memory.
func Bytes[T PointerFree](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}

// StringBytes returns s's memory, which must not be written to.
func StringBytes(s string) []byte {
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// OverBytes returns a cursor over b as values of t, which must be a number or an array of bytes.
func OverBytes(t *Type, b []byte) Cursor {
	if !t.pointerFree {
		panic(errType)
	}
	n := len(b) >> t.sizeShift // division is slow enough to show
	if t.size != 1<<t.sizeShift {
		n = len(b) / int(t.size)
	}
	return Cursor{unsafe.Pointer(unsafe.SliceData(b)), t.size, n, t}
}

// Bytes returns the memory of value i, which must be a number or an array of bytes.
func (c Cursor) Bytes(i int) []byte {
	if !c.t.pointerFree {
		panic(errType)
	}
	return unsafe.Slice((*byte)(c.at(i)), c.t.size)
}

// AllBytes returns the memory of all the values, which must lie side by side.
func (c Cursor) AllBytes() []byte {
	if !c.t.pointerFree || !c.Contiguous() {
		panic(errType)
	}
	return unsafe.Slice((*byte)(c.p), uintptr(c.n)*c.t.size)
}

// As returns c's values as those of t. Both types must be numbers or arrays of bytes, of one size.
func (c Cursor) As(t *Type) Cursor {
	if !c.t.pointerFree || !t.pointerFree || t.size != c.t.size {
		panic(errType)
	}
	c.t = t
	return c
}

// CopyToBytes copies the values, which must be numbers or arrays of bytes, to the start of b.
func (c Cursor) CopyToBytes(b []byte) {
	if !c.t.pointerFree || uintptr(len(b)) < uintptr(c.n)*c.t.size {
		panic(errType)
	}
	to := unsafe.Pointer(unsafe.SliceData(b))
	if c.n == 1 {
		c.t.ops.set(to, c.p)
		return
	}
	c.t.ops.copy(Cursor{to, c.t.size, c.n, c.t}, c)
}

// CopyShort is copy for 4 to 16 bytes. Four moves that overlap do that without
// the branches on the length that copy mispredicts.
func CopyShort(dst *[16]byte, src string) {
	last, inner := len(src)-4, len(src)>>3<<2
	if uint(last) > 12 {
		panic(errRange)
	}
	to, from := unsafe.Pointer(dst), unsafe.Pointer(unsafe.StringData(src))
	*(*[4]byte)(to) = *(*[4]byte)(from)
	*(*[4]byte)(unsafe.Add(to, inner)) = *(*[4]byte)(unsafe.Add(from, inner))
	*(*[4]byte)(unsafe.Add(to, last-inner)) = *(*[4]byte)(unsafe.Add(from, last-inner))
	*(*[4]byte)(unsafe.Add(to, last)) = *(*[4]byte)(unsafe.Add(from, last))
}

// AsStrings returns byte slices as strings that share their memory. They must be read only, and not be kept.
func AsStrings(slices Cursor) Values[string] {
	values := View[[]byte](slices)
	if slicesStartAsStrings {
		return Values[string](values)
	}
	strings := make([]string, values.n)
	for i := range strings {
		strings[i] = string(*values.At(i))
	}
	return View[string](Over(TypeFor[string](), strings))
}
