package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/lookup"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

func encodeEnums(t *native.Type, g reflect.Type) *EncodePlan {
	numbers := encodeAsInteger(t, g)
	switch source := textOf(g); {
	case numbers != nil && !gotype.HasText(g):
		return encodeMemberNumbers(t, numbers)
	case gotype.ClassOf(g) == gotype.String && t.Width == 1:
		return encodeMemberNames[int8](numbersByName(t))
	case gotype.ClassOf(g) == gotype.String:
		return encodeMemberNames[int16](numbersByName(t))
	case source.read != nil:
		return encodeParsed(source, enumParser(t))
	}
	return nil
}

//go:noinline
func encodeMemberNumbers(t *native.Type, numbers *EncodePlan) *EncodePlan {
	names := namesByNumber(t)
	return fallible(func(s *State, c native.Column, src mem.Cursor) error {
		s.Assumed = true
		first := c.Len()
		if err := numbers.encode(s, c, src); err != nil {
			return err
		}
		cells := cellsOf(c, first, src.Len())
		for i := range src.Len() {
			if names.of(int(wire.Int(cells[i*t.Width:][:t.Width], true))) == nil {
				return encodeError(src, i, valuetext.ErrNotMember)
			}
		}
		return nil
	})
}

//go:noinline
func encodeMemberNames[T int8 | int16](numbers *lookup.Table) *EncodePlan {
	return fallible(func(s *State, c native.Column, src mem.Cursor) error {
		s.Assumed = true
		cells := mem.FromBytes[T](newCells(c, src.Len()))
		names := mem.View[string](src)
		for i := range cells {
			number, ok := numbers.Find(mem.StringBytes(*names.At(i)))
			if !ok {
				return encodeError(src, i, valuetext.ErrNotMember)
			}
			cells[i] = T(number)
		}
		return nil
	})
}

func enumParser(t *native.Type) parser {
	numbers := numbersByName(t)
	return func(s *State, cell, text []byte) error {
		s.Assumed = true
		number, ok := numbers.Find(text)
		if !ok {
			return valuetext.ErrNotMember
		}
		wire.PutInt(cell, int64(number))
		return nil
	}
}

func decodeEnums(t *native.Type, g reflect.Type) decoder {
	switch class := gotype.ClassOf(g); {
	case gotype.GoesByName(g) && gotype.ReadsText(g):
		return decodeAsText(t, g)
	case gotype.GoesByName(g):
		return decodeNamedIntegers(t, g)
	case class == gotype.Int:
		return decodeStored(t, g)
	case class != gotype.String:
		return nil
	case t.Width == 1:
		return decodeMemberNames[int8](namesByNumber(t))
	}
	return decodeMemberNames[int16](namesByNumber(t))
}

//go:noinline
func decodeMemberNames[T int8 | int16](names *enumNames) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		out := mem.View[string](dst)
		for i, number := range mem.FromBytes[T](cellsOf(c, first, dst.Len())) {
			name := names.of(int(number))
			if name == nil {
				return decodeError(s, c, first+i, valuetext.ErrNotMember)
			}
			*out.At(i) = *name
		}
		return nil
	}
}

// numbersByName holds each number as its two's complement.
func numbersByName(t *native.Type) *lookup.Table {
	numbers := new(lookup.Table)
	for _, m := range t.Enum {
		numbers.Set(mem.StringBytes(m.Name), uint32(m.Value))
	}
	return numbers
}

// enumNames has a place for each number from the first member's to the last's.
type enumNames struct {
	first int
	names []*string
}

func enumSpan(t *native.Type) int {
	return int(t.Enum[len(t.Enum)-1].Value) - int(t.Enum[0].Value) + 1
}

func namesByNumber(t *native.Type) *enumNames {
	e := &enumNames{int(t.Enum[0].Value), make([]*string, enumSpan(t))}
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
