package convert

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

// JSON is sent as paths and typed values, never as text: from text the server
// guesses types, and turns "2020/01/02" into a Date and [true, 1] into [1, 1].

type (
	flattener = jsontext.Flattener[AnyEncoder]
	jsonEntry = jsontext.Entry[AnyEncoder]
)

// A jsonEncoder encodes the values of one Go type as rows of one JSON type.
type jsonEncoder struct {
	schema *jsontext.Schema
	// flatten returns the entries of value i.
	flatten func(s *State, f *flattener, src mem.Cursor, i int) ([]jsonEntry, error)
}

func encodeJSON(t *native.Type, g reflect.Type) (_ *EncodePlan, err error) {
	e := new(jsonEncoder)
	switch marshals := gotype.Implements[json.Marshaler](g); {
	case g == gotype.ObjectType, g == reflect.TypeFor[native.Record]():
		e.flatten = flattenMap
	case g == rawMessageType, gotype.ClassOf(g) == gotype.Bytes && !marshals:
		e.flatten = flattenText[[]byte]
	case gotype.ClassOf(g).IsText() && !marshals:
		e.flatten = flattenText[string]
	case marshals, g.Kind() == reflect.Struct, g.Kind() == reflect.Map:
		e.flatten = flattenMarshaled
	default:
		return nil, errMismatch(t, g)
	}
	if e.schema, err = jsontext.SchemaOf(t); err != nil {
		return nil, err
	}
	plan := fallible(e.encode)
	plan.CallsUser = g != rawMessageType && hasUserMethods(g)
	return plan, nil
}

func flattenMap(_ *State, f *flattener, src mem.Cursor, i int) ([]jsonEntry, error) {
	return f.Flatten(*mem.At[map[string]any](src, i))
}

func flattenText[S string | []byte](s *State, f *flattener, src mem.Cursor, i int) ([]jsonEntry, error) {
	if s.directOnly {
		return nil, errNeedsText
	}
	return f.FlattenText(string(*mem.At[S](src, i)))
}

func flattenMarshaled(_ *State, f *flattener, src mem.Cursor, i int) ([]jsonEntry, error) {
	text, err := json.Marshal(src.Addr(i))
	if err != nil {
		return nil, err
	}
	return f.FlattenText(string(text))
}

// A flattenerList has the idle flatteners of an encoder. A document may hold others of its type, and each level needs one.
type flattenerList []*flattener

func (e *jsonEncoder) encode(s *State, c native.Column, src mem.Cursor) error {
	idle := s.flatteners.at(e)
	if len(*idle) == 0 {
		*idle = append(*idle, jsontext.NewFlattener[AnyEncoder](e.schema, s.printer.EscapedDots))
	}
	f := (*idle)[len(*idle)-1]
	*idle = (*idle)[:len(*idle)-1]
	err := e.encodeWith(s, f, c.(*native.JSONColumn), src)
	*idle = append(*idle, f)
	s.Assumed = s.Assumed || f.SawDots
	return err
}

func (e *jsonEncoder) encodeWith(s *State, f *flattener, c *native.JSONColumn, src mem.Cursor) error {
	for i := range src.Len() {
		entries, err := e.flatten(s, f, src, i)
		if err != nil {
			return encodeError(src, i, err)
		}
		if err := appendJSONRow(s, c, entries); err != nil {
			return inside(err, i)
		}
	}
	return nil
}

func appendJSONRow(s *State, c *native.JSONColumn, entries []jsonEntry) error {
	for i := range entries {
		entry := &entries[i]
		var err error
		switch {
		case entry.Typed < 0:
			c.Paths = append(c.Paths, entry.IndexIn(c))
			err = entry.Memo.Encode(s, c.Values, &entry.Value)
		case entry.Value != nil:
			err = entry.Memo.Encode(s, c.Typed[entry.Typed], &entry.Value)
		}
		if err != nil {
			AsCell(err).Err = fmt.Errorf("path %.100s: %w", entry.Name, AsCell(err).Err)
			return err
		}
	}
	for _, typed := range c.Typed {
		if typed.Len() == len(c.Offsets) {
			AppendDefault(typed)
		}
	}
	c.Offsets = append(c.Offsets, uint64(len(c.Paths)))
	return nil
}
