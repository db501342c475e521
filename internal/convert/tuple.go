package convert

import (
	"fmt"
	"reflect"

	"github.com/chnative/chnative/native"
)

// bindTuple matches a struct's fields to a tuple's elements, by name if they have names.
func bindTuple(t *native.Type, g reflect.Type, allFields bool) ([]binding, error) {
	if t.Names == nil {
		fields, err := fieldsOf(g)
		if err == nil && len(fields) != len(t.Elems) {
			err = fmt.Errorf("%v has %d fields for %d elements", g, len(fields), len(t.Elems))
		}
		bindings := make([]binding, len(fields))
		for i := range fields {
			bindings[i].field = &fields[i]
		}
		return bindings, err
	}
	bindings, unbound, err := bind(g, t.Names)
	for i, b := range bindings {
		if b.field == nil && err == nil {
			err = fmt.Errorf("%v has no field for element %q", g, t.Names[i])
		}
	}
	if allFields && len(unbound) > 0 && err == nil {
		err = fmt.Errorf("the tuple has no element for field %s of %v", unbound[0].name, g)
	}
	return bindings, err
}

// bindArray treats a Go array's elements as fields.
func bindArray(g reflect.Type) []binding {
	bindings := make([]binding, g.Len())
	for i := range bindings {
		bindings[i].field = &field{typ: g.Elem(), offset: uintptr(i) * g.Elem().Size()}
	}
	return bindings
}

// bindElements covers the Go types that hold a tuple in place.
func bindElements(t *native.Type, g reflect.Type, allFields bool) ([]binding, error) {
	switch {
	case g.Kind() == reflect.Array && g.Len() == len(t.Elems):
		return bindArray(g), nil
	case g.Kind() == reflect.Struct && classOf(g) == classOther:
		return bindTuple(t, g, allFields)
	}
	return nil, errMismatch(t, g)
}

func isNamedMap(t *native.Type, g reflect.Type) bool {
	return g.Kind() == reflect.Map && g.Key().Kind() == reflect.String && len(t.Names) == len(t.Elems)
}

func decodeTuples(t *native.Type, g reflect.Type, style style) (decoder, error) {
	if g.Kind() == reflect.Slice || isNamedMap(t, g) {
		return decodeTuplesViaArray(t, g, style)
	}
	bindings, err := bindElements(t, g, false)
	if err != nil {
		return nil, err
	}
	elems, _, err := decodersOf(bindings, t.Elems, style)
	return func(s *state, c native.Column, lo, hi int, dst cursor) (err error) {
		for i := 0; i < len(elems) && err == nil; i++ {
			err = elems[i](s, c.(*native.TupleColumn).Elems[i], lo, hi, dst)
		}
		return err
	}, err
}

// decodeTuplesViaArray decodes into arrays, and makes slices or maps of them.
func decodeTuplesViaArray(t *native.Type, g reflect.Type, style style) (decoder, error) {
	array := reflect.ArrayOf(len(t.Elems), g.Elem())
	arrays, err := decodeTuples(t, array, style)
	n, size := len(t.Elems), g.Elem().Size()
	place := func(dst cursor, i int, elems cursor) { dst.setSlice(i, elems, 0, n) }
	if g.Kind() == reflect.Map {
		fill := mapperOf(g).fill
		place = func(dst cursor, i int, elems cursor) { fill(dst.from(i), over(t.Names), elems, 0, n) }
	}
	return inSlabs(array, arrays, func(_ native.Column, lo, hi int, dst, slab cursor) {
		for i := range hi - lo {
			place(dst, i, cursor{slab.from(i).p, size})
		}
	}), err
}

func encodeTuples(t *native.Type, g reflect.Type) (encoder, error) {
	if g.Kind() == reflect.Slice || isNamedMap(t, g) {
		return encodeTuplesViaArray(t, g)
	}
	bindings, err := bindElements(t, g, true)
	elems := make([]encoder, len(t.Elems))
	for i := 0; i < len(elems) && err == nil; i++ {
		elems[i], err = bindings[i].encoder(t.Elems[i])
	}
	return func(s *state, c native.Column, src cursor, n int) error {
		if len(elems) == 0 {
			c.AppendZeros(n)
		}
		for i, elem := range elems {
			if err := elem(s, c.(*native.TupleColumn).Elems[i], src, n); err != nil {
				return inside(err, AsCell(err).Row)
			}
		}
		return nil
	}, err
}

func encodeTuplesViaArray(t *native.Type, g reflect.Type) (encoder, error) {
	width, size := len(t.Elems), g.Elem().Size()
	arrays, err := encodeTuples(t, reflect.ArrayOf(width, g.Elem()))
	errWidth := fmt.Errorf("it needs %d elements", width)
	if g.Kind() == reflect.Slice {
		return func(s *state, c native.Column, src cursor, n int) error {
			for i := range n {
				elems, count := src.elements(i, size)
				if count != width {
					return reject(i, src.value(g, i).Interface(), errWidth)
				}
				if err := arrays(s, c, elems, 1); err != nil {
					return atRow(err, i)
				}
			}
			return nil
		}, err
	}
	maps, m := mapperOf(g), memoryOf(g.Elem())
	return func(s *state, c native.Column, src cursor, n int) error {
		elems := m.alloc(max(n*width, 1))
		for i := range n {
			if maps.size(src.from(i)) != width {
				return reject(i, src.value(g, i).Interface(), errWidth)
			}
			if found := maps.find(src.from(i), over(t.Names), elems.from(i*width), width); found < width {
				return reject(i, src.value(g, i).Interface(), fmt.Errorf("it has no key %q", t.Names[found]))
			}
		}
		return arrays(s, c, cursor{elems.p, uintptr(width) * size}, n)
	}, err
}
