package convert

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/native"
)

var (
	errNull      = errors.New("the Go type cannot hold NULL")
	errNoNull    = errors.New("the type is not Nullable")
	errNeedsText = errors.New("the conversion would go through text")
)

func errMismatch(t *native.Type, g reflect.Type) error {
	return fmt.Errorf("%.200v and %v do not hold the same kind of value", t, g)
}

// A CellError is how a plan fails on a value.
type CellError struct {
	// Row is an index in the column when decoding, and among the call's values when encoding.
	Row int
	// Null says that the value was a NULL that the column cannot hold, and that
	// exactly the values before it were appended.
	Null bool
	Err  error

	value string
}

// Error returns the cause alone. [Explain] adds the rest.
func (e *CellError) Error() string { return e.Err.Error() }

// AsCell returns the error of a plan that has run.
func AsCell(err error) *CellError {
	return err.(*CellError) //nolint:errorlint // plans return it bare
}

// Explain turns the error of a plan, or of compiling one, into a [*native.ConversionError].
func Explain(err error, column string, t *native.Type, g reflect.Type, rowsBefore int, encoding bool) error {
	out := &native.ConversionError{Row: -1, Column: column, Type: t, GoType: g, Writing: encoding, Suggestion: GoType(t), Err: err}
	if cell, ok := errors.AsType[*CellError](err); ok {
		out.Row = rowsBefore + cell.Row
		out.Value = cell.value
		out.Err = cell.Err
	}
	return out
}

// shiftRow adds to the row of a plan's error, which may be nil.
func shiftRow(err error, by int) error {
	if err != nil {
		AsCell(err).Row += by
	}
	return err
}

// atRow sets the row of a plan's error.
func atRow(err error, row int) error {
	AsCell(err).Row = row
	return err
}

// inside marks a plan's error as coming from a part of the value in row.
func inside(err error, row int) error {
	AsCell(err).Null = false
	return atRow(err, row)
}

// decodeError reports that a row of c cannot be decoded.
func decodeError(s *State, c native.Column, row int, cause error) error {
	text, _ := s.printer.AppendLiteral(nil, c, row) // which is complete even after an error
	return &CellError{Row: row, Err: cause, value: shorten(string(text))}
}

// encodeError reports that value i of src cannot be encoded.
func encodeError(src mem.Cursor, i int, cause error) error {
	return &CellError{Row: i, Err: cause, value: describe(src.Value(i).Interface())}
}

// describe does not descend into containers, which may hold themselves.
func describe(value any) string {
	v := reflect.ValueOf(value)
	if !v.IsValid() {
		return "NULL"
	}
	switch class := gotype.ClassOf(v.Type()); {
	case v.Kind() == reflect.String:
		return strconv.Quote(shorten(v.String()))
	case class == gotype.Bytes:
		return strconv.Quote(shorten(string(v.Bytes())))
	case class == gotype.Decimal:
		return describeDecimal(v.Convert(gotype.DecimalType).Interface().(decimal.Decimal))
	case class == gotype.BigInt:
		n := v.Convert(gotype.BigIntType).Interface().(big.Int)
		return shorten(n.String())
	case class != gotype.Other:
		return shorten(fmt.Sprint(value))
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Map:
		return fmt.Sprintf("a value of length %d", v.Len())
	}
	return "the value"
}

// describeDecimal avoids spelling out the zeros of a huge exponent.
func describeDecimal(d decimal.Decimal) string {
	if exp := d.Exponent(); exp > maxValueText || exp < -maxValueText {
		return shorten(d.Coefficient().String()) + "e" + strconv.Itoa(int(exp))
	}
	return shorten(d.String())
}

const maxValueText = 100

func shorten(text string) string {
	if len(text) > maxValueText {
		return text[:maxValueText] + "..."
	}
	return text
}
