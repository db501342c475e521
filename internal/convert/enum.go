package convert

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/lookup"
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
	names := namesByNumber(t)
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		src := cells(c, lo)
		for i := range hi - lo {
			name := names.of(int(*at[W](src, i)))
			if name == nil {
				return refuse(s, c, lo+i, errNotMember)
			}
			*at[string](dst, i) = *name
		}
		return nil
	}
}

func encodeEnums(t *native.Type, g reflect.Type) encoder {
	switch {
	case classOf(g) == classInt:
		names := namesByNumber(t)
		return encodeStored(t, g, func(cell []byte) error { return unless(names.of(int(wire.Int(cell, true))) != nil, errNotMember) })
	case classOf(g) != classString || marshalsText(g):
		return nil
	case t.Width == 1:
		return encodeNames[int8](numbersByName(t))
	}
	return encodeNames[int16](numbersByName(t))
}

//go:noinline
func encodeNames[W int8 | int16](index *lookup.Table) encoder {
	return func(_ *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		for i := range n {
			name := *at[string](src, i)
			number, ok := index.Find(wire.StringBytes(name))
			if !ok {
				return reject(i, name, errNotMember)
			}
			*at[W](out, i) = W(number)
		}
		return nil
	}
}

func enumParser(t *native.Type) parser {
	index := numbersByName(t)
	return func(_ *state, cell, text []byte) error {
		number, ok := index.Find(text)
		wire.PutInt(cell, int64(number))
		return unless(ok, errNotMember)
	}
}

// numbersByName holds each number as its two's complement.
func numbersByName(t *native.Type) *lookup.Table {
	index := new(lookup.Table)
	for _, m := range t.Enum {
		index.Set(wire.StringBytes(m.Name), uint32(m.Value))
	}
	return index
}

// enumNames has a place for each number from the first member's to the last's.
type enumNames struct {
	first int
	names []*string
}

func namesByNumber(t *native.Type) *enumNames {
	e := &enumNames{first: int(t.Enum[0].Value)}
	e.names = make([]*string, int(t.Enum[len(t.Enum)-1].Value)-e.first+1)
	for i, m := range t.Enum {
		e.names[int(m.Value)-e.first] = &t.Enum[i].Name
	}
	return e
}

// of returns nil for a number that is not a member's.
func (e *enumNames) of(number int) *string {
	if i := uint(number - e.first); i < uint(len(e.names)) {
		return e.names[i]
	}
	return nil
}
