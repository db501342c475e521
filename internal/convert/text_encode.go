package convert

import (
	"encoding"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A textSource gives the text of the values of one Go type.
type textSource struct {
	// read returns that of value i, valid until the next call. It is nil if the type has no text.
	read      func(s *State, src mem.Cursor, i int) ([]byte, error)
	callsUser bool
}

//go:noinline
func textOf(g reflect.Type) textSource {
	var source textSource
	switch class := gotype.ClassOf(g); {
	case class == gotype.String, class == gotype.JSONNumber:
		source.read = func(_ *State, src mem.Cursor, i int) ([]byte, error) {
			return mem.StringBytes(*mem.At[string](src, i)), nil
		}
	case class == gotype.Bytes:
		source.read = func(_ *State, src mem.Cursor, i int) ([]byte, error) { return *mem.At[[]byte](src, i), nil }
	case class == gotype.Time:
		source.read = func(s *State, src mem.Cursor, i int) ([]byte, error) {
			s.text = valuetext.AppendRFC3339(s.text[:0], *mem.At[time.Time](src, i))
			return s.text, nil
		}
	case g == gotype.DecimalType, class == gotype.Decimal && !gotype.HasText(g):
		source.read = decimalText
	case gotype.HasText(g):
		source.callsUser = !gotype.IsLibraryValue(g)
		source.read = func(_ *State, src mem.Cursor, i int) ([]byte, error) { return gotype.Text(src.Addr(i)) }
	case class.IsLibraryStruct():
		source.read = func(_ *State, src mem.Cursor, i int) ([]byte, error) {
			return gotype.Text(asLibraryStruct(class, src, i))
		}
	case class == gotype.ByteArray:
		source.read = ownBytes
	case class.IsMachineNumber() && g != gotype.DurationType:
		source.read = numberText(g)
	}
	return source
}

func asLibraryStruct(class gotype.Class, values mem.Cursor, i int) encoding.TextUnmarshaler {
	switch class {
	case gotype.BigInt:
		return mem.At[big.Int](values, i)
	case gotype.Decimal:
		return mem.At[decimal.Decimal](values, i)
	}
	return mem.At[netip.Addr](values, i)
}

// decimalText refuses to spell out the zeros of a huge exponent.
func decimalText(_ *State, src mem.Cursor, i int) ([]byte, error) {
	d := mem.At[decimal.Decimal](src, i)
	if exp := d.Exponent(); exp > scalar.MaxNumberText || exp < -scalar.MaxNumberText {
		return nil, fmt.Errorf("its text would have more than %d digits", scalar.MaxNumberText)
	}
	return d.MarshalText()
}

func ownBytes(_ *State, src mem.Cursor, i int) ([]byte, error) { return src.Bytes(i), nil }

func numberText(g reflect.Type) func(s *State, src mem.Cursor, i int) ([]byte, error) {
	class := gotype.ClassOf(g)
	signed := gotype.IsSigned(g)
	return func(s *State, src mem.Cursor, i int) ([]byte, error) {
		switch cell := src.Bytes(i); class {
		case gotype.Int:
			s.text = valuetext.AppendScaled(s.text[:0], cell, signed, 0)
		case gotype.Float:
			s.text = valuetext.AppendFloat(s.text[:0], valuetext.Float(cell), 8*len(cell))
		default:
			s.text = strconv.AppendBool(s.text[:0], wire.Int(cell, false) != 0)
		}
		return s.text, nil
	}
}

// asLastResort refuses the text while a Variant looks for a member that takes the value directly.
//
//go:noinline
func (source textSource) asLastResort() textSource {
	read := source.read
	source.read = func(s *State, src mem.Cursor, i int) ([]byte, error) {
		if s.directOnly {
			return nil, errNeedsText
		}
		return read(s, src, i)
	}
	return source
}

// goesByBinary reports whether t holds what a g's MarshalBinary gives. Text comes first: in a
// String that of any method, and in a FixedString that of MarshalText unless the binary form has the width.
func goesByBinary(t *native.Type, g reflect.Type) bool {
	switch {
	case gotype.ClassOf(g) != gotype.Other && gotype.ClassOf(g) != gotype.ByteArray, gotype.IsLibraryValue(g):
		return false
	case !gotype.Implements[encoding.BinaryMarshaler](g):
		return false
	case t.Kind != native.KindFixedString:
		return !gotype.HasText(g) && gotype.ClassOf(g) == gotype.Other
	case !gotype.Implements[encoding.TextMarshaler](g):
		return true
	}
	zero, ok := gotype.Probe(reflect.New(g).Interface().(encoding.BinaryMarshaler).MarshalBinary)
	return ok && len(zero) == t.Width
}

func binaryForm(_ *State, src mem.Cursor, i int) ([]byte, error) {
	return src.Addr(i).(encoding.BinaryMarshaler).MarshalBinary()
}

// encodeText encodes String, FixedString and aggregate function states.
func encodeText(t *native.Type, g reflect.Type) *EncodePlan {
	class := gotype.ClassOf(g)
	source := textOf(g)
	switch {
	case t.Kind == native.KindString && class == gotype.Bytes:
		return infallible(encodeBytes)
	case t.Kind == native.KindString && class.IsText():
		return infallible(encodeStrings)
	case t.Kind == native.KindAggregateFunction && !class.IsText():
		return nil
	case t.Kind == native.KindFixedString && holdsBytesOf(t, g):
		return encodeVerbatim()
	case holdsAddress(t, g):
		return encodeAddresses(t, g)
	case goesByBinary(t, g):
		source = textSource{binaryForm, true}
	case source.read == nil:
		return nil
	}
	if !class.IsText() && !gotype.GoesByName(g) {
		source = source.asLastResort()
	}
	switch {
	case t.Kind == native.KindFixedString && class == gotype.String:
		return encodeParsed(source, pad).boundedBy(func(value mem.Cursor) bool { return len(*mem.At[string](value, 0)) <= t.Width })
	case t.Kind == native.KindFixedString:
		return encodeParsed(source, pad)
	}
	return encodeEachText(source, func(_ *State, c native.Column, text []byte) error {
		c.(*native.StringColumn).Append(text)
		return t.CheckState(text)
	})
}

// encodeEachText makes a plan from a function that appends a row, given a value's text.
//
//go:noinline
func encodeEachText(source textSource, appendRow func(s *State, c native.Column, text []byte) error) *EncodePlan {
	plan := fallible(func(s *State, c native.Column, src mem.Cursor) error {
		for i := range src.Len() {
			text, err := source.read(s, src, i)
			if err == nil {
				err = appendRow(s, c, text)
			}
			if err != nil {
				return encodeError(src, i, err)
			}
		}
		return nil
	})
	plan.CallsUser = source.callsUser
	return plan
}

// pad is the parser of FixedString.
func pad(_ *State, cell, text []byte) error {
	if len(text) > len(cell) {
		return fmt.Errorf("it has %d bytes", len(text))
	}
	if n := copy(cell, text); n < len(cell) {
		clear(cell[n:])
	}
	return nil
}

// isCompositeText reports whether g stands for the text of an array, a map or a tuple.
// A []byte is the elements themselves where they are numbers.
func isCompositeText(t *native.Type, g reflect.Type) bool {
	switch gotype.ClassOf(g) {
	case gotype.String:
		return true
	case gotype.Bytes, gotype.IP:
		if g.Elem() != gotype.BytesType.Elem() {
			return false
		}
		if t.Kind == native.KindTuple || t.Kind == native.KindMap {
			return true
		}
		elem := t.Elems[0].Base()
		holdsNumbers := scalar.IsNumeric(elem) || scalar.IsEnum(elem) || elem.Kind == native.KindNothing ||
			elem.Kind == native.KindVariant || elem.Kind == native.KindDynamic
		return !holdsNumbers
	}
	return false
}

// encodeCompositeText reads arrays, maps and tuples in the server's own spelling.
func encodeCompositeText(g reflect.Type) *EncodePlan {
	isSlice := g.Kind() == reflect.Slice
	return encodeEachText(textOf(g).asLastResort(), func(s *State, c native.Column, text []byte) error {
		if isSlice && text == nil && c.Type().Kind != native.KindTuple && c.Type().Kind != native.KindQBit {
			c.AppendZeros(1) // as any nil slice is empty
			return nil
		}
		s.composites.Zone = s.printer.Zone
		s.composites.Leaf = s.appendLeaf
		return s.composites.Parse(c, text)
	})
}

func (s *State) appendLeaf(c native.Column, text []byte) error {
	var value any = string(text)
	if err := s.anyEncoders.at(c.Type()).Encode(s, c, &value); err != nil {
		return AsCell(err).Err
	}
	return nil
}
