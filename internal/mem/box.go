package mem

import (
	"reflect"
	"unsafe"
)

// A box is the layout of an empty interface. Data points to the value, unless
// the value is itself a single pointer.
type box struct{ typ, data unsafe.Pointer }

func boxOf(v *any) *box { return (*box)(unsafe.Pointer(v)) }

// interfacesAreBoxes says that an empty interface is a box.
var interfacesAreBoxes = !forcePlain && checkBoxes()

// checkBoxes follows a pointer only once it has seen that the word is one.
func checkBoxes() bool {
	if unsafe.Sizeof(any(nil)) != unsafe.Sizeof(box{}) {
		return false
	}
	target := new(int)
	values := []any{target, new(int), (*int)(nil), [2]int{1, 2}, uint8(7), "text", nil}
	pointer, other, null, array := boxOf(&values[0]), boxOf(&values[1]), boxOf(&values[2]), boxOf(&values[3])
	if pointer.data != unsafe.Pointer(target) || null.data != nil || *boxOf(&values[6]) != (box{}) ||
		pointer.typ != other.typ || pointer.typ == array.typ {
		return false
	}
	// Had a small value been stored in place, its word would equal it.
	small := boxOf(&values[4])
	return uintptr(small.data) > 0xff && *(*uint8)(small.data) == 7 &&
		*(*[2]int)(array.data) == [2]int{1, 2} && *(*string)(boxOf(&values[5]).data) == "text"
}

// boxing tells how the values of a type go in an interface.
type boxing struct {
	id     unsafe.Pointer // nil if they are not to be boxed by hand
	direct bool
}

func boxingOf(g reflect.Type) boxing {
	if !interfacesAreBoxes || g.Kind() == reflect.Interface {
		return boxing{}
	}
	zero := reflect.Zero(g).Interface()
	return boxing{boxOf(&zero).typ, boxOf(&zero).data == nil}
}

// Holds reports whether t is the dynamic type of v.
func (t *Type) Holds(v any) bool {
	if t.id != nil {
		return boxOf(&v).typ == t.id
	}
	return reflect.TypeOf(v) == t.goType
}

// Unbox returns a cursor over the value in *v, whose type must be t. It must not be written through.
func Unbox(t *Type, v *any) Cursor {
	if t.id == nil || boxOf(v).typ != t.id {
		return unboxCopy(t, *v)
	}
	p := boxOf(v).data
	if t.direct {
		p = unsafe.Pointer(&boxOf(v).data)
	}
	return Cursor{p, 0, 1, t}
}

func unboxCopy(t *Type, v any) Cursor {
	if !t.Holds(v) {
		panic(errType)
	}
	c := t.New(1)
	c.Value(0).Set(reflect.ValueOf(v))
	return c
}

// LeadingRun returns how many of c's first values, which are empty interfaces, hold a t.
func (c Cursor) LeadingRun(t *Type) int {
	boxes := View[any](c)
	for i := range boxes.n {
		if !t.Holds(*boxes.At(i)) {
			return i
		}
	}
	return boxes.n
}

// UnboxAll sets each value of c to the one in the interface of boxes with its index.
func (c Cursor) UnboxAll(boxes Cursor) {
	t := c.t
	if boxes.n != c.n || boxes.LeadingRun(t) != c.n {
		panic(errType)
	}
	if t.id == nil || c.n == 0 {
		for i := range c.n {
			c.Value(i).Set(reflect.ValueOf(*At[any](boxes, i)))
		}
		return
	}
	data := Cursor{unsafe.Pointer(&boxOf(At[any](boxes, 0)).data), boxes.stride, boxes.n, t}
	if t.direct {
		t.ops.copy(c, data)
	} else {
		t.ops.load(c, data, 0)
	}
}

// Box sets each value of c, an empty interface, to that of src. It need not
// copy them, so src's values must never change again.
func (c Cursor) Box(src Cursor) {
	boxes := View[any](c)
	t := src.t
	for i := range boxes.n {
		if t.id == nil {
			*boxes.At(i) = src.Value(i).Interface()
			continue
		}
		b, data := boxOf(boxes.At(i)), src.at(i)
		if t.direct {
			data = *(*unsafe.Pointer)(data)
		}
		// As in the compiler's own code, the type needs no write barrier: it is never freed.
		*(*uintptr)(unsafe.Pointer(&b.typ)) = uintptr(t.id)
		b.data = data
	}
}

// A Boxer puts values in interfaces with one allocation for many. The zero Boxer is ready.
type Boxer[T ~string] struct {
	free []T
}

// Box returns value as an interface, which keeps some of its neighbours alive.
func (b *Boxer[T]) Box(value T) any {
	const perSlab = 64
	if !interfacesAreBoxes {
		return value
	}
	if len(b.free) == 0 {
		b.free = make([]T, perSlab)
	}
	b.free[0] = value
	var zero T
	var boxed any = zero // for its type word; a zero takes no allocation
	boxOf(&boxed).data = unsafe.Pointer(&b.free[0])
	b.free = b.free[1:]
	return boxed
}

// Addr returns a pointer to value i.
func (c Cursor) Addr(i int) any { return pointerAt(c.t.own, c.at(i)) }

// pointerAt returns p as a pointer of the same type as the given one.
func pointerAt(pointer any, p unsafe.Pointer) any {
	if !interfacesAreBoxes {
		return reflect.NewAt(reflect.TypeOf(pointer).Elem(), p).Interface()
	}
	boxOf(&pointer).data = p
	return pointer
}

// SameBox reports whether a and b are copies of one interface value, rather than merely equal.
// A reflect.Value holds the interface's own pointer. If it ever held a copy's, the answer would be no.
func SameBox(a, b any) bool { return reflect.ValueOf(a) == reflect.ValueOf(b) }
