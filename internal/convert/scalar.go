package convert

import (
	"reflect"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// encodeScalars picks the direct conversion for a type without inner types, or
// else the one through the Go value's text.
func encodeScalars(t *native.Type, g reflect.Type) (*EncodePlan, error) {
	var plan *EncodePlan
	var parse parser
	switch {
	case scalar.IsNumeric(t):
		plan, parse = encodeNumbers(t, g), numberParser(t)
	case scalar.IsInstant(t):
		plan, parse = encodeInstants(t, g), instantParser(t)
	case scalar.IsClockTime(t), t.Kind == native.KindInterval:
		plan, parse = encodeDurations(t, g), durationParser(t)
	case t.Kind == native.KindUUID:
		plan, parse = encodeUUIDs(g), parseUUID
	case t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		plan, parse = encodeAddresses(t, g), parseAddress
	case scalar.IsEnum(t):
		plan = encodeEnums(t, g)
	default:
		plan = encodeText(t, g)
	}
	class := gotype.ClassOf(g)
	hasText := class == gotype.String || class == gotype.Bytes || class == gotype.Other && gotype.HasText(g)
	if plan == nil && parse != nil && hasText {
		plan = encodeParsed(textOf(g).asLastResort(), parse)
	}
	switch {
	case plan == nil:
		return nil, errMismatch(t, g)
	case t.Kind == native.KindUInt8 && class != gotype.Bool:
		return inspecting(plan, (*State).assumeNotBool), nil
	case t.Kind == native.KindDecimal && class != gotype.Decimal: // which sees to it itself
		return inspecting(plan, func(s *State, cells []byte) { s.Assumed = !s.numbers.FitAnyPrecision(t, cells) }), nil
	}
	return plan, nil
}

// inspecting shows the new cells to assume, which may set [State.Assumed], until that is set.
//
//go:noinline
func inspecting(values *EncodePlan, assume func(s *State, cells []byte)) *EncodePlan {
	return values.withEncoder(func(s *State, c native.Column, src mem.Cursor) error {
		if s.Assumed {
			return values.encode(s, c, src)
		}
		column := c.(*native.FixedColumn)
		start := len(column.Data)
		err := values.encode(s, c, src)
		if err == nil {
			assume(s, column.Data[start:])
		}
		return err
	})
}

// decodeScalars is the counterpart of encodeScalars.
func decodeScalars(t *native.Type, g reflect.Type) (decoder, error) {
	var decode decoder
	switch {
	case scalar.IsInstant(t):
		decode = decodeInstants(t, g)
	case scalar.IsClockTime(t), t.Kind == native.KindInterval:
		decode = decodeDurations(t, g)
	case readsVerbatim(t, g):
		decode = decodeVerbatim
	case scalar.IsNumeric(t):
		decode = decodeNumbers(t, g)
	case t.Kind == native.KindUUID:
		decode = decodeUUIDs(g)
	case t.Kind == native.KindIPv4, t.Kind == native.KindIPv6:
		decode = decodeAddresses(t, g)
	case scalar.IsEnum(t):
		decode = decodeEnums(t, g)
	default:
		decode = decodeText(t, g)
	}
	switch class := gotype.ClassOf(g); {
	case decode != nil:
		return decode, nil
	case class.IsText(), class == gotype.Other && gotype.ReadsText(g):
		return decodeAsText(t, g), nil
	}
	return nil, errMismatch(t, g)
}

// readsVerbatim reports whether a cell of t is a g as it stands, unless a tag gives a unit.
func readsVerbatim(t *native.Type, g reflect.Type) bool {
	class := gotype.ClassOf(g)
	sameNumber := class.IsMachineNumber() && t.Storage() == mem.SizedKind(g)
	switch {
	case gotype.IsScanner(g):
		return false
	case t.Kind == native.KindFixedString, t.Kind == native.KindIPv6:
		return holdsBytesOf(t, g)
	case scalar.IsEnum(t):
		return sameNumber && !gotype.GoesByName(g)
	case t.Kind == native.KindDateTime, t.Kind == native.KindTime, t.Kind == native.KindInterval, t.Kind == native.KindIPv4:
		return sameNumber && g != gotype.DurationType
	}
	return sameNumber && scalar.IsMachineNumber(t)
}

// holdsBytesOf reports whether g is a byte array for t. A UUID has the size of an IPv6 address, but is not one.
func holdsBytesOf(t *native.Type, g reflect.Type) bool {
	isAddress := t.Kind == native.KindIPv4 || t.Kind == native.KindIPv6
	return gotype.ClassOf(g) == gotype.ByteArray && g.Len() == t.Width && (!isAddress || !gotype.HasText(g))
}

func decodeVerbatim(_ *State, c native.Column, first int, dst mem.Cursor) error {
	dst.Copy(mem.OverBytes(dst.Type(), cellsOf(c, first, dst.Len())))
	return nil
}

func encodeVerbatim() *EncodePlan {
	return &EncodePlan{Verbatim: true, encode: func(_ *State, c native.Column, src mem.Cursor) error {
		src.CopyToBytes(newCells(c, src.Len()))
		return nil
	}}
}

// cellsOf returns the memory of n rows of a fixed-width column.
func cellsOf(c native.Column, first, n int) []byte {
	column := c.(*native.FixedColumn)
	width := column.Type().Width
	return column.Data[first*width : (first+n)*width]
}

// newCells adds n rows to a fixed-width column, and returns them to be filled.
func newCells(c native.Column, n int) []byte {
	column := c.(*native.FixedColumn)
	start := len(column.Data)
	end := start + n*column.Type().Width
	if end > cap(column.Data) {
		column.Data = wire.Extend(column.Data, end-start)
	}
	column.Data = column.Data[:end] // unlike Extend, this writes no pointer
	return column.Data[start:]
}

// A byteColumn is a column whose values are byte strings.
type byteColumn interface {
	native.Column
	At(row int) []byte
}

// decodeCells makes a decoder from a function that sets value i of dst from its bytes.
//
//go:noinline
func decodeCells(convert func(s *State, dst mem.Cursor, i int, cell []byte) error) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) error {
		column := c.(byteColumn)
		for i := range dst.Len() {
			if err := convert(s, dst, i, column.At(first+i)); err != nil {
				return decodeError(s, c, first+i, err)
			}
		}
		return nil
	}
}

// encodeCells makes a plan from a function that fills a cell from value i of src.
//
//go:noinline
func encodeCells(convert func(s *State, cell []byte, src mem.Cursor, i int) error) *EncodePlan {
	return fallible(func(s *State, c native.Column, src mem.Cursor) error {
		cells := newCells(c, src.Len())
		width := c.Type().Width
		for i := range src.Len() {
			if err := convert(s, cells[i*width:(i+1)*width], src, i); err != nil {
				return encodeError(src, i, err)
			}
		}
		return nil
	})
}

// A parser fills a cell of a fixed-width column from text.
type parser func(s *State, cell, text []byte) error

// encodeParsed fills each cell from the text of a value.
//
//go:noinline
func encodeParsed(source textSource, parse parser) *EncodePlan {
	plan := encodeCells(func(s *State, cell []byte, src mem.Cursor, i int) error {
		text, err := source.read(s, src, i)
		if err != nil {
			return err
		}
		return parse(s, cell, text)
	})
	plan.CallsUser = source.callsUser
	return plan
}

func mustParseType(name string) *native.Type {
	t, err := native.ParseType(name)
	if err != nil {
		panic(err)
	}
	return t
}
