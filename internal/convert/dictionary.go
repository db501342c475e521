package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// encodeDictionary encodes LowCardinality(t).
func encodeDictionary(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	if t.Kind == native.KindString && gotype.ClassOf(g) == gotype.String {
		return infallible(encodeStringKeys), nil
	}
	values, err := encodeValues(t, g)
	if err != nil {
		return nil, err
	}
	return composed(func(s *State, c native.Column, src mem.Cursor) error {
		staged, home := s.takeColumn(t)
		err := values.encode(s, staged, src)
		column := c.(*native.LowCardinalityColumn)
		cells := staged.(byteColumn)
		for i := 0; i < src.Len() && err == nil; i++ {
			column.Append(cells.At(i))
		}
		home.idle = staged
		return err
	}, values).boundedBy(values.sure), nil
}

func encodeStringKeys(_ *State, c native.Column, src mem.Cursor) error {
	column := c.(*native.LowCardinalityColumn)
	values := mem.View[string](src)
	column.Keys = wire.Extend(column.Keys, values.Len())
	keys := column.Keys[len(column.Keys)-values.Len():]
	for i := range keys {
		keys[i] = column.Key(mem.StringBytes(*values.At(i)))
	}
	return nil
}

// decodeDictionary decodes LowCardinality(t). It converts each entry once for a block, if rows can share the result.
func decodeDictionary(t *native.Type, g reflect.Type, style style) (decoder, error) {
	values, err := decodeValues(t, g, style)
	shareable := isSimple(g)
	const fewestSharing = 4 // rows in a block
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(*native.LowCardinalityColumn)
		keys := column.Keys[first : first+dst.Len()]
		if shareable && len(column.Keys) >= fewestSharing {
			if entries := s.decodedDictionary(column.Dictionary, dst.Type(), values); entries.Len() > 0 {
				dst.Gather(entries, keys)
				return nil
			}
		}
		for i, key := range keys {
			if err := values(s, column.Dictionary, int(key), dst.One(i)); err != nil {
				return atRow(err, first+i)
			}
		}
		return nil
	}, err
}

type dictionaryKey struct {
	column native.Column
	goType *mem.Type
}

// decodedDictionary returns no values if an entry, which no row need use, does not convert.
func (s *State) decodedDictionary(c native.Column, goType *mem.Type, values decoder) mem.Cursor {
	key := dictionaryKey{c, goType}
	if entries, ok := s.dictionaries[key]; ok {
		return entries
	}
	entries := goType.New(c.Len())
	if values(s, c, 0, entries) != nil {
		entries = goType.New(0)
	}
	if s.dictionaries == nil {
		s.dictionaries = map[dictionaryKey]mem.Cursor{}
	}
	s.dictionaries[key] = entries
	return entries
}
