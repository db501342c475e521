package convert

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

var errNotMember = errors.New("not a member of the enum")

// enumMember returns the member with the number in cell, or nil.
func enumMember(t *native.Type, cell []byte) *native.EnumMember {
	value := int16(wire.Int(cell, true))
	if i, ok := slices.BinarySearchFunc(t.Enum, value, func(m native.EnumMember, v int16) int { return cmp.Compare(m.Value, v) }); ok {
		return &t.Enum[i]
	}
	return nil
}

// A Go integer with text methods still goes by its number, as both are exact
// only if the numbers agree.
func decodeEnums(t *native.Type, g reflect.Type) decoder {
	switch {
	case classOf(g) == classInt:
		return decodeStored(t, g)
	case classOf(g) != classString || unmarshalsText(g):
		return nil
	case t.Width == 1:
		return decodeNames[int8](t)
	}
	return decodeNames[int16](t)
}

//go:noinline
func decodeNames[W int8 | int16](t *native.Type) decoder {
	first := int(t.Enum[0].Value)
	names := make([]*string, int(t.Enum[len(t.Enum)-1].Value)-first+1)
	for i, m := range t.Enum {
		names[int(m.Value)-first] = &t.Enum[i].Name
	}
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		src := cells(c, lo)
		for i := range hi - lo {
			index := uint(int(*at[W](src, i)) - first)
			if index >= uint(len(names)) || names[index] == nil {
				return refuse(s, c, lo+i, errNotMember)
			}
			*at[string](dst, i) = *names[index]
		}
		return nil
	}
}

func encodeEnums(t *native.Type, g reflect.Type) encoder {
	switch {
	case classOf(g) == classInt:
		return encodeStored(t, g, func(cell []byte) error { return unless(enumMember(t, cell) != nil, errNotMember) })
	case classOf(g) != classString || marshalsText(g):
		return nil
	case t.Width == 1:
		return encodeNames[int8](newEnumIndex(t))
	}
	return encodeNames[int16](newEnumIndex(t))
}

//go:noinline
func encodeNames[W int8 | int16](index *enumIndex) encoder {
	return func(_ *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		for i := range n {
			name := *at[string](src, i)
			m := index.guess(name)
			if m == nil || m.Name != name {
				if m = index.byName[name]; m == nil {
					return reject(i, name, errNotMember)
				}
			}
			*at[W](out, i) = W(m.Value)
		}
		return nil
	}
}

func enumParser(t *native.Type) parser {
	index := newEnumIndex(t)
	return func(_ *state, cell, text []byte) error {
		m := index.byName[string(text)]
		if m == nil {
			return errNotMember
		}
		wire.PutInt(cell, int64(m.Value))
		return nil
	}
}

// An enumIndex finds members by name. A few bytes of a name nearly always tell
// it from the others, which saves hashing all of it.
type enumIndex struct {
	guesses [256]*native.EnumMember
	byName  map[string]*native.EnumMember
}

func newEnumIndex(t *native.Type) *enumIndex {
	index := &enumIndex{byName: make(map[string]*native.EnumMember, len(t.Enum))}
	for i, m := range t.Enum {
		index.guesses[fingerprint(m.Name)], index.byName[m.Name] = &t.Enum[i], &t.Enum[i]
	}
	return index
}

func (x *enumIndex) guess(name string) *native.EnumMember { return x.guesses[fingerprint(name)] }

func fingerprint(name string) byte {
	if name == "" {
		return 0
	}
	sample := uint32(len(name))<<24 | uint32(name[0])<<16 | uint32(name[len(name)/2])<<8 | uint32(name[len(name)-1])
	return byte(sample * 0x9e3779b1 >> 24)
}
