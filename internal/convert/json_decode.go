package convert

import (
	"encoding/json"
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/jsontext"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

// decodeJSON fills a map[string]any from the paths, a string with the text,
// and anything else as encoding/json would from that text.
func decodeJSON(t *native.Type, g reflect.Type, style style) (decoder, error) {
	unmarshals := gotype.Implements[json.Unmarshaler](g)
	switch {
	case gotype.ClassOf(g).IsText():
		return decodeAsText(t, g), nil
	case g.Kind() != reflect.Struct && g.Kind() != reflect.Map && !unmarshals:
		return nil, errMismatch(t, g)
	case unmarshals || !g.ConvertibleTo(gotype.ObjectType):
		return decodeUnmarshaled(g, false), nil
	}
	if style == declared {
		style = plain
	}
	fromText := decodeUnmarshaled(g, true)
	fromPaths, err := decodeObjects(t, style)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		if c.(*native.JSONColumn).Text.Len() > 0 {
			return fromText(s, c, first, dst)
		}
		return fromPaths(s, c, first, dst)
	}, err
}

func decodeUnmarshaled(g reflect.Type, isObject bool) decoder {
	guide := valuetext.NewGuide(g)
	unmarshal := json.Unmarshal
	if gotype.Contains(g, gotype.IsAny) {
		unmarshal = jsontext.UnmarshalExact
	}
	fromText := decodeCells(func(_ *State, dst mem.Cursor, i int, text []byte) error {
		err := unmarshal(text, dst.Addr(i))
		if isObject {
			jsontext.WithNumbers(*mem.At[map[string]any](dst, i))
		}
		return err
	})
	return decodePrinted(fromText, func(p *valuetext.Printer, out []byte, c native.Column, row int) ([]byte, error) {
		return p.AppendJSON(out, c, row, guide)
	})
}

//go:noinline
func decodeObjects(t *native.Type, style style) (decoder, error) {
	typedPaths, err := compileRowsDecoder(t.Elems, gotype.AnyType, style)
	entries := decodeVariants(gotype.AnyType, style)
	width := len(t.Elems)
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(*native.JSONColumn)
		base := column.Offsets.Start(first)
		values := make([]any, column.Offsets.Start(first+dst.Len())-base)
		if len(values) > 0 {
			if err := entries(s, column.Values, base, mem.Over(anyValues, values)); err != nil {
				return atRowOf(err, column.Offsets)
			}
		}
		typedValues := make([]any, width*dst.Len())
		if err := typedPaths.decode(s, column.Typed, first, mem.Over(anyValues, typedValues)); err != nil {
			return err
		}
		nester := jsontext.Nester{EscapedDots: s.printer.EscapedDots}
		objects := mem.View[map[string]any](dst)
		for i := range objects.Len() {
			row := first + i
			*objects.At(i) = nester.Start(width + int(column.Offsets[row]) - column.Offsets.Start(row))
			for path, entry := range valuetext.Paths(column, row) {
				if entry < 0 {
					nester.Set(path, typedValues[i*width+^entry])
				} else {
					nester.Set(path, values[entry-base])
				}
			}
		}
		return nil
	}, err
}
