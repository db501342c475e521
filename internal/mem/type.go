package mem

import (
	"math/big"
	"math/bits"
	"net/netip"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"
)

// A Type is a Go type, with what cursors need to know of it. Each Go type has one.
type Type struct {
	goType    reflect.Type
	kind      reflect.Kind
	size      uintptr
	sizeShift uint8 // the size's trailing zero bits
	length    int   // of an array
	elem, key *Type

	// own and base are nil pointers to the type, and to the type that it is
	// defined as. Asserting one to *T is a cheap test of a view.
	own, base any

	flat        bool
	pointerFree bool
	// nilIsZeroWord says that a value is nil if its first word is.
	nilIsZeroWord bool
	ops           *operations
	boxing
}

var (
	types   sync.Map // from reflect.Type to *Type; the runtime never frees a type either
	typesMu sync.Mutex
)

// TypeFor returns the Type of T.
func TypeFor[T any]() *Type { return TypeOf(reflect.TypeFor[T]()) }

// TypeOf returns the Type of g.
func TypeOf(g reflect.Type) *Type {
	if t, ok := types.Load(g); ok {
		return t.(*Type)
	}
	typesMu.Lock()
	defer typesMu.Unlock()
	made := map[reflect.Type]*Type{}
	t := makeType(g, made)
	for g, t := range made {
		types.Store(g, t)
	}
	return t
}

// makeType adds new types to made, where a recursive type finds itself.
func makeType(g reflect.Type, made map[reflect.Type]*Type) *Type {
	if t, ok := types.Load(g); ok {
		return t.(*Type)
	}
	if t := made[g]; t != nil {
		return t
	}
	base := baseOf(g)
	t := &Type{
		goType:    g,
		kind:      g.Kind(),
		size:      g.Size(),
		sizeShift: uint8(bits.TrailingZeros(uint(g.Size()) | 1<<30)),
		own:       reflect.Zero(reflect.PointerTo(g)).Interface(),
		base:      reflect.Zero(reflect.PointerTo(base)).Interface(),
		ops:       operationsFor(g, base),
		boxing:    boxingOf(g),
	}
	made[g] = t
	switch t.kind {
	case reflect.Pointer:
		t.elem = makeType(g.Elem(), made)
		t.nilIsZeroWord = true
	case reflect.Slice:
		t.elem = makeType(g.Elem(), made)
		t.nilIsZeroWord = slicesAreHeaders
	case reflect.Array:
		t.elem = makeType(g.Elem(), made)
		t.length = g.Len()
	case reflect.Map:
		t.key = makeType(g.Key(), made)
		t.elem = makeType(g.Elem(), made)
	}
	t.pointerFree = isNumber(t.kind) || t.kind == reflect.Array && g.Elem().Kind() == reflect.Uint8
	t.flat = t.pointerFree || t.kind == reflect.String || base == timeType || base == decimalType || base == addrType
	return t
}

func isNumber(kind reflect.Kind) bool {
	return kind >= reflect.Bool && kind <= reflect.Float64 && kind != reflect.Uintptr
}

var (
	timeType    = reflect.TypeFor[time.Time]()
	decimalType = reflect.TypeFor[decimal.Decimal]()
	addrType    = reflect.TypeFor[netip.Addr]()

	// baseTypes are what other types can be viewed as.
	baseTypes = []reflect.Type{
		reflect.TypeFor[bool](), reflect.TypeFor[float32](), reflect.TypeFor[float64](),
		reflect.TypeFor[int8](), reflect.TypeFor[int16](), reflect.TypeFor[int32](), reflect.TypeFor[int64](),
		reflect.TypeFor[uint8](), reflect.TypeFor[uint16](), reflect.TypeFor[uint32](), reflect.TypeFor[uint64](),
		reflect.TypeFor[string](), reflect.TypeFor[[]byte](), reflect.TypeFor[[16]byte](),
		reflect.TypeFor[any](), reflect.TypeFor[map[string]any](), reflect.TypeFor[big.Int](),
		timeType, decimalType, addrType,
	}
)

// baseOf returns the base type whose values have the memory of g's, or else g.
func baseOf(g reflect.Type) reflect.Type {
	for _, base := range baseTypes {
		if SizedKind(g) != base.Kind() || g.Size() != base.Size() {
			continue
		}
		switch g.Kind() {
		case reflect.Slice, reflect.Array:
			if g.Elem().Kind() == reflect.Uint8 {
				return base
			}
		default:
			if g.ConvertibleTo(base) && base.ConvertibleTo(g) {
				return base
			}
		}
	}
	return g
}

// SizedKind returns g's kind, with the size of int and uint made explicit.
func SizedKind(g reflect.Type) reflect.Kind {
	switch kind := g.Kind(); {
	case kind != reflect.Int && kind != reflect.Uint:
		return kind
	case g.Size() == 4:
		return kind + reflect.Int32 - reflect.Int
	default:
		return kind + reflect.Int64 - reflect.Int
	}
}

// Reflect returns the Go type.
func (t *Type) Reflect() reflect.Type { return t.goType }

// Size returns the bytes that a value takes.
func (t *Type) Size() int { return int(t.size) }

// Elem returns the element type of a pointer, slice, array or map, and otherwise nil.
func (t *Type) Elem() *Type { return t.elem }

// Key returns the key type of a map, and otherwise nil.
func (t *Type) Key() *Type { return t.key }

// Flat reports whether t is a single value whose copy shares nothing that could change:
// a number, a string, an array of bytes, a time, a decimal or an address.
func (t *Type) Flat() bool { return t.flat }

// New returns a cursor over n zero values.
func (t *Type) New(n int) Cursor {
	var p unsafe.Pointer
	if n != 0 {
		p = t.ops.alloc(n)
	}
	return Cursor{p, t.size, n, t}
}

// A Field is a part of the values of one type.
type Field struct {
	owner, t *Type
	offset   uintptr
}

// Whole returns the field that is all of a value.
func (t *Type) Whole() Field { return Field{t, t, 0} }

// Field returns field i of a struct.
func (t *Type) Field(i int) Field {
	f := t.goType.Field(i)
	return Field{t, TypeOf(f.Type), f.Offset}
}

// Index returns element i of an array.
func (t *Type) Index(i int) Field {
	if uint(i) >= uint(t.length) {
		panic(errRange)
	}
	return Field{t, t.elem, uintptr(i) * t.elem.size}
}

// Type returns the type of the field's values.
func (f Field) Type() *Type { return f.t }

// IsWhole reports whether f is all of a value, and has its type.
func (f Field) IsWhole() bool { return f.owner == f.t }

// Then returns inner, which is a part of f, as a part of what holds f.
func (f Field) Then(inner Field) Field {
	if inner.owner != f.t {
		panic(errType)
	}
	return Field{f.owner, inner.t, f.offset + inner.offset}
}

var numberTypes = [...]reflect.Type{
	reflect.Bool:    reflect.TypeFor[bool](),
	reflect.Int8:    reflect.TypeFor[int8](),
	reflect.Int16:   reflect.TypeFor[int16](),
	reflect.Int32:   reflect.TypeFor[int32](),
	reflect.Int64:   reflect.TypeFor[int64](),
	reflect.Uint8:   reflect.TypeFor[uint8](),
	reflect.Uint16:  reflect.TypeFor[uint16](),
	reflect.Uint32:  reflect.TypeFor[uint32](),
	reflect.Uint64:  reflect.TypeFor[uint64](),
	reflect.Float32: reflect.TypeFor[float32](),
	reflect.Float64: reflect.TypeFor[float64](),
}

// NumberType returns the plain type of a bool, or of a number whose kind gives its size.
func NumberType(kind reflect.Kind) reflect.Type { return numberTypes[kind] }
