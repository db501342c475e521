package convert

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/native"
)

var (
	stringColumnType = mustParseType("String")
	sessionClock     = scalar.ClockOf(mustParseType("DateTime"))
)

// decodeText decodes String, FixedString and aggregate function states.
func decodeText(t *native.Type, g reflect.Type) decoder {
	switch class := gotype.ClassOf(g); {
	case class == gotype.Bytes:
		return decodeBytes
	case class.IsText():
		return decodeStrings
	case holdsAddress(t, g):
		return decodeAddresses(t, g)
	case readsBinary(t, g):
		return decodeBinary(t, g)
	case gotype.GoesByName(g) && !gotype.ReadsText(g):
		return decodeNamedIntegers(t, g)
	case class == gotype.ByteArray && !gotype.ReadsText(g):
		return decodeCells(copyByteArray)
	}
	parse := textParser(g)
	switch {
	case parse == nil:
		return nil
	case t.Kind != native.KindFixedString:
		return decodeCells(parse)
	}
	return decodeCells(func(s *State, dst mem.Cursor, i int, text []byte) error {
		return parse(s, dst, i, trimPadding(text))
	})
}

func trimPadding(text []byte) []byte { return bytes.TrimRight(text, "\x00") }

func copyByteArray(_ *State, dst mem.Cursor, i int, text []byte) error {
	if len(text) != dst.Type().Size() {
		return fmt.Errorf("it has %d bytes", len(text))
	}
	copy(dst.Bytes(i), text)
	return nil
}

// textParser returns a function that sets a g from its text, or nil.
func textParser(g reflect.Type) func(s *State, dst mem.Cursor, i int, text []byte) error {
	switch class := gotype.ClassOf(g); {
	case class == gotype.Time:
		return parseTime
	case g == gotype.BigIntType, class == gotype.BigInt && !gotype.ReadsText(g):
		return parseBigInt
	case gotype.ReadsText(g):
		return func(_ *State, dst mem.Cursor, i int, text []byte) error {
			return dst.Addr(i).(encoding.TextUnmarshaler).UnmarshalText(text)
		}
	case class.IsLibraryStruct():
		return func(_ *State, dst mem.Cursor, i int, text []byte) error {
			return asLibraryStruct(class, dst, i).UnmarshalText(text)
		}
	case class.IsMachineNumber():
		t := numberColumnType(mem.SizedKind(g))
		return func(s *State, dst mem.Cursor, i int, text []byte) error {
			return s.numbers.Parse(t, dst.Bytes(i), text)
		}
	}
	return nil
}

func parseTime(s *State, dst mem.Cursor, i int, text []byte) (err error) {
	*mem.At[time.Time](dst, i), _, err = scalar.ParseTime(text, sessionClock.Zone(s.printer.Zone))
	return err
}

// parseBigInt tries decimal first, since UnmarshalText takes a leading zero for octal.
func parseBigInt(_ *State, dst mem.Cursor, i int, text []byte) error {
	n := mem.At[big.Int](dst, i)
	if _, ok := n.SetString(string(text), 10); ok {
		return nil
	}
	return n.UnmarshalText(text)
}

// readsBinary reports whether a g is read by UnmarshalBinary: if it is written so, or has no other way.
func readsBinary(t *native.Type, g reflect.Type) bool {
	return gotype.Implements[encoding.BinaryUnmarshaler](g) &&
		(goesByBinary(t, g) || gotype.ClassOf(g) == gotype.Other && !gotype.ReadsText(g))
}

var errTextForBinary = errors.New("the type is written as text, but reads only another, binary form: give it an UnmarshalText method")

func decodeBinary(t *native.Type, g reflect.Type) decoder {
	// Some types, such as url.URL, have their text as their binary form.
	writtenAsText := gotype.HasText(g) && gotype.Implements[encoding.BinaryMarshaler](g) && !goesByBinary(t, g)
	return decodeCells(func(s *State, dst mem.Cursor, i int, cell []byte) error {
		if err := dst.Addr(i).(encoding.BinaryUnmarshaler).UnmarshalBinary(cell); err != nil || !writtenAsText {
			return err
		}
		binary, binaryErr := binaryForm(s, dst, i)
		text, textErr := gotype.Text(dst.Addr(i))
		if binaryErr != nil || textErr != nil || !bytes.Equal(binary, text) {
			return errTextForBinary
		}
		return nil
	})
}

// decodeAsText gives a g the text of each value of t, as if that were in a String column.
func decodeAsText(t *native.Type, g reflect.Type) decoder {
	if valuetext.IsComposite(t) {
		return decodePrinted(decodeText(stringColumnType, g), (*valuetext.Printer).AppendString)
	}
	return decodePrinted(decodeText(stringColumnType, g), (*valuetext.Printer).AppendText)
}

// decodePrinted prints the values into a String column, and decodes that.
//
//go:noinline
func decodePrinted(fromText decoder, appendText func(p *valuetext.Printer, out []byte, c native.Column, row int) ([]byte, error)) decoder {
	return func(s *State, c native.Column, first int, dst mem.Cursor) (err error) {
		staged, home := s.takeColumn(stringColumnType)
		texts := staged.(*native.StringColumn)
		for row := first; row < first+dst.Len(); row++ {
			s.text, err = appendText(&s.printer, s.text[:0], c, row)
			if err != nil {
				return decodeError(s, c, row, err)
			}
			texts.Append(s.text)
		}
		err = fromText(s, texts, 0, dst)
		home.idle = staged
		return shiftRow(err, first)
	}
}
