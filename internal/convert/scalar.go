package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// decodeScalars picks the direct conversion for a type without inner types, or
// else the one through its text.
func decodeScalars(t *native.Type, g reflect.Type) (decoder, error) {
	var direct decoder
	switch {
	case isNumeric(t):
		direct = decodeNumbers(t, g)
	case isInstant(t):
		direct = decodeInstants(t, g)
	case isEnum(t):
		direct = decodeEnums(t, g)
	case t.Kind == native.KindTime, t.Kind == native.KindTime64, t.Kind == native.KindInterval:
		direct = decodeDurations(t, g)
	case t.Kind == native.KindUUID, t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		direct = decodeIdentifiers(t, g)
	default:
		direct = decodeText(t, g)
	}
	if direct == nil && (classOf(g).text() || classOf(g) == classOther && unmarshalsText(g)) {
		direct = decodeAsText(decodeText(stringColumnType, g))
	}
	if direct == nil {
		return nil, errMismatch(t, g)
	}
	return direct, nil
}

// encodeScalars is the counterpart of decodeScalars.
func encodeScalars(t *native.Type, g reflect.Type) (encoder, error) {
	var direct encoder
	var parse parser
	switch {
	case isNumeric(t):
		direct, parse = encodeNumbers(t, g), numberParser(t)
	case isInstant(t):
		direct, parse = encodeInstants(t, g), instantParser(t)
	case isEnum(t):
		direct, parse = encodeEnums(t, g), enumParser(t)
	case t.Kind == native.KindTime, t.Kind == native.KindTime64, t.Kind == native.KindInterval:
		direct, parse = encodeDurations(t, g), durationParser(t)
	case t.Kind == native.KindUUID, t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		direct, parse = encodeIdentifiers(t, g), identifierParser(t)
	default:
		direct = encodeText(t, g)
	}
	if text := textOf(g); direct == nil && parse != nil && text != nil && (isEnum(t) || classOf(g).text() || classOf(g) == classOther) {
		if !isEnum(t) {
			text = unlessStrict(text)
		}
		direct = encodeParsed(g, text, parse)
	}
	if direct == nil {
		return nil, errMismatch(t, g)
	}
	return direct, nil
}

// A parser fills a cell of a fixed-width column from text.
type parser func(s *state, cell, text []byte) error

// encodeParsed fills each cell from the text of a value of g.
func encodeParsed(g reflect.Type, text textReader, parse parser) encoder {
	return encodeCells(g, func(s *state, cell []byte, src cursor) error {
		b, err := text(s, src)
		if err != nil {
			return err
		}
		return parse(s, cell, b)
	})
}

// cells returns a cursor over the values of a fixed-width column, from row lo.
func cells(c native.Column, lo int) cursor {
	column := c.(*native.FixedColumn)
	return overBytes(column.Data[lo*column.Type().Width:], column.Type().Width)
}

// newCells adds n rows to a fixed-width column, and returns them to be filled.
func newCells(c native.Column, n int) cursor {
	column := c.(*native.FixedColumn)
	start, width := len(column.Data), column.Type().Width
	if start+n*width > cap(column.Data) {
		column.Data = wire.Extend(column.Data, n*width)[:start]
	}
	column.Data = column.Data[:start+n*width] // unlike Extend, this writes no pointer
	return overBytes(column.Data, width).field(uintptr(start))
}

// A byteColumn is a column whose values are byte strings.
type byteColumn interface {
	native.Column
	At(row int) []byte
}

// decodeCells makes a decoder from the conversion of one value's bytes.
//
//go:noinline
func decodeCells(convert func(s *state, dst cursor, cell []byte) error) decoder {
	return func(s *state, c native.Column, lo, hi int, dst cursor) error {
		column := c.(byteColumn)
		for row := lo; row < hi; row++ {
			if err := convert(s, dst.from(row-lo), column.At(row)); err != nil {
				return refuse(s, c, row, err)
			}
		}
		return nil
	}
}

// encodeCells makes an encoder from the conversion of one value of g, which must fill the cell.
//
//go:noinline
func encodeCells(g reflect.Type, convert func(s *state, cell []byte, src cursor) error) encoder {
	return func(s *state, c native.Column, src cursor, n int) error {
		out := newCells(c, n)
		for i := range n {
			if err := convert(s, out.bytes(i, int(out.stride)), src.from(i)); err != nil {
				return reject(i, src.value(g, i).Interface(), err)
			}
		}
		return nil
	}
}

func mustParseType(name string) *native.Type {
	t, err := native.ParseType(name)
	if err != nil {
		panic(err)
	}
	return t
}

var stringColumnType = mustParseType("String")
