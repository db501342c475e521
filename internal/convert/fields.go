package convert

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chnative/chnative/native"
)

// A field is a struct's field that stands for a column or a tuple's element.
type field struct {
	name   string
	tagged bool
	typ    reflect.Type
	// The way to it: through each pointer, and then to offset.
	pointers []embeddedPointer
	offset   uintptr
	depth    int
}

type embeddedPointer struct {
	offset uintptr
	to     reflect.Type
}

// fieldsOf lists the fields of a struct, or a pointer to one, with embedded
// structs flattened. As in Go, a field hides deeper ones of its name.
func fieldsOf(g reflect.Type) ([]field, error) {
	var root field
	if g.Kind() == reflect.Pointer {
		g, root.pointers = g.Elem(), []embeddedPointer{{to: g.Elem()}}
	}
	all := appendFields(nil, g, root, nil)
	depths := make(map[string]int, len(all))
	for _, f := range all {
		if depth, seen := depths[f.name]; !seen || f.depth < depth {
			depths[f.name] = f.depth
		}
	}
	all = slices.DeleteFunc(all, func(f field) bool { return f.depth > depths[f.name] })
	for _, f := range all {
		if depths[f.name] < 0 {
			return nil, fmt.Errorf("%v has two fields for %q", g, f.name)
		}
		depths[f.name] = -1
	}
	return all, nil
}

func appendFields(all []field, g reflect.Type, at field, outer []reflect.Type) []field {
	for f := range g.Fields() {
		tag, _, _ := strings.Cut(f.Tag.Get("ch"), ",")
		next := field{name: tag, tagged: tag != "", typ: f.Type, pointers: at.pointers, offset: at.offset + f.Offset, depth: at.depth + 1}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case f.Anonymous && tag == "" && isRecord(inner):
			if inner != f.Type {
				next.pointers, next.offset = append(slices.Clip(at.pointers), embeddedPointer{next.offset, inner}), 0
			}
			if inner != g && !slices.Contains(outer, inner) {
				all = appendFields(all, inner, next, append(outer, g))
			}
		case f.IsExported():
			if !next.tagged {
				next.name = f.Name
			}
			all = append(all, next)
		}
	}
	return all
}

// decoder returns a decoder of whole structs that runs values on this field.
func (f field) decoder(values decoder) decoder {
	decode := values
	if offset := f.offset; offset > 0 {
		decode = func(s *state, c native.Column, lo, hi int, dst cursor) error {
			return values(s, c, lo, hi, dst.field(offset))
		}
	}
	for _, pointer := range slices.Backward(f.pointers) {
		inner, m := decode, memoryOf(pointer.to)
		decode = func(s *state, c native.Column, lo, hi int, dst cursor) (err error) {
			dst = dst.field(pointer.offset)
			for i := 0; i < hi-lo && err == nil; i++ {
				target, ok := dst.pointee(i)
				if !ok {
					target = m.alloc(1)
					dst.setPointer(i, target)
				}
				err = inner(s, c, lo+i, lo+i+1, target)
			}
			return err
		}
	}
	return decode
}

// encoder is the counterpart of decoder. A field behind a nil pointer is NULL.
func (f field) encoder(values encoder) encoder {
	encode := encodeAt(f.offset, values)
	for i, pointer := range slices.Backward(f.pointers) {
		if encode = encodeThrough(encode); i == len(f.pointers)-1 && isLeaf(f.typ) {
			encode = encodeBehind(memoryOf(f.typ), f.offset, values, encode)
		}
		encode = encodeAt(pointer.offset, encode)
	}
	return encode
}

// encodeBehind encodes a field of many structs at once, unless a pointer to one is nil.
//
//go:noinline
func encodeBehind(m *memory, offset uintptr, values, singly encoder) encoder {
	return func(s *state, c native.Column, src cursor, n int) error {
		for i := range n {
			if n == 1 || src.isNil(i) {
				return singly(s, c, src, n)
			}
		}
		return s.encodePointees(m, offset, values, c, src, n)
	}
}

//go:noinline
func encodeAt(offset uintptr, values encoder) encoder {
	if offset == 0 {
		return values
	}
	return func(s *state, c native.Column, src cursor, n int) error { return values(s, c, src.field(offset), n) }
}

// A binding is the Go side of a column: a field or, for a column of a
// flattened Nested, a field of the structs in a slice.
type binding struct {
	*field
	nested *field
}

func fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// A nameIndex finds the names that a field stands for.
type nameIndex struct{ exact, folded map[string][]int }

func indexNames(names []string) nameIndex {
	x := nameIndex{make(map[string][]int, len(names)), make(map[string][]int, len(names))}
	for i, name := range names {
		x.exact[name] = append(x.exact[name], i)
		x.folded[fold(name)] = append(x.folded[fold(name)], i)
	}
	return x
}

// find returns the exact matches or else, without a tag, those equal but for case and underscores.
func (x nameIndex) find(name string, tagged bool) (found []int, exact bool) {
	if found = x.exact[name]; found != nil || tagged {
		return found, true
	}
	return x.folded[fold(name)], false
}

// bind matches g's fields to names. It returns a binding for each name, which
// is empty if no field stands for it, and the fields that are left over.
func bind(g reflect.Type, names []string) (bindings []binding, unbound []field, err error) {
	fields, err := fieldsOf(g)
	if err != nil {
		return nil, nil, err
	}
	bindings = make([]binding, len(names))
	index, settled := indexNames(names), make([]bool, len(names))
	claim := func(b binding, name string, tagged bool) bool {
		found, exact := index.find(name, tagged)
		if !exact {
			found = slices.DeleteFunc(slices.Clone(found), func(i int) bool { return settled[i] })
		}
		switch {
		case len(found) == 0:
			return false
		case len(found) > 1:
			err = fmt.Errorf("field %s of %v matches both %q and %q", name, g, names[found[0]], names[found[1]])
		case bindings[found[0]].field != nil:
			err = fmt.Errorf("fields %s and %s of %v both match %q", bindings[found[0]].name, name, g, names[found[0]])
		}
		bindings[found[0]] = b
		return true
	}
	for _, f := range fields {
		for _, i := range index.exact[f.name] {
			settled[i] = true
		}
	}
	for i, f := range fields {
		if !claim(binding{field: &fields[i]}, f.name, f.tagged) && !claimNested(&fields[i], claim, &unbound) {
			unbound = append(unbound, f)
		}
	}
	return bindings, unbound, err
}

// claimNested matches the fields of a []struct to columns named like "events.name".
func claimNested(f *field, claim func(b binding, name string, tagged bool) bool, unbound *[]field) (claimed bool) {
	if f.typ.Kind() != reflect.Slice || !isRecord(f.typ.Elem()) {
		return false
	}
	parts, _ := fieldsOf(f.typ.Elem()) // an unusable struct leaves f unbound
	var missing []field
	for i, part := range parts {
		if part.name = f.name + "." + part.name; claim(binding{f, &parts[i]}, part.name, f.tagged && part.tagged) {
			claimed = true
		} else {
			missing = append(missing, part)
		}
	}
	if claimed {
		*unbound = append(*unbound, missing...)
	}
	return claimed
}

// decoder compiles b for a column of type t. Of the columns that share a slice, the first makes it.
func (b binding) decoder(t *native.Type, style style, first bool) (decoder, error) {
	if b.nested == nil {
		values, err := decoderFor(t, b.typ, style)
		return b.field.decoder(values), err
	}
	if t.Kind != native.KindArray {
		return nil, errMismatch(t, b.typ)
	}
	values, err := decoderFor(t.Elems[0], b.nested.typ, style)
	elements, size := b.nested.decoder(values), b.typ.Elem().Size()
	if first {
		return b.field.decoder(decodeSlices(b.typ.Elem(), elements)), err
	}
	return b.field.decoder(decodeInPlace(elements, func(dst cursor, i int) (cursor, int) { return dst.elements(i, size) })), err
}

func (b binding) encoder(t *native.Type) (encoder, error) {
	if b.nested == nil {
		values, err := encoderFor(t, b.typ)
		return b.field.encoder(values), err
	}
	if t.Kind != native.KindArray {
		return nil, errMismatch(t, b.typ)
	}
	values, err := encoderFor(t.Elems[0], b.nested.typ)
	return b.field.encoder(encodeElements(t, b.typ, b.nested.encoder(values))), err
}

// decodersOf compiles each binding. On an error it also returns which one failed.
func decodersOf(bindings []binding, types []*native.Type, style style) (all []decoder, failed int, err error) {
	started := map[*field]bool{}
	for i, b := range bindings {
		values, err := b.decoder(types[i], style, !started[b.field])
		if started[b.field] = true; err != nil {
			return nil, i, err
		}
		all = append(all, values)
	}
	return all, 0, nil
}
