// Package convert moves values between columns and Go, exactly or not at all.
//
// A plan is compiled once for each pair of a column type and a Go type, from
// the plans of their parts, and converts a range of rows in one call. Structs,
// scans, database/sql values and query parameters all run the same plans.
//
// The functions that return a hot loop as a closure are marked go:noinline: the
// compiler inlines nothing into the closures of a function that it has inlined.
package convert

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strconv"

	"github.com/chnative/chnative/internal/bounded"
	"github.com/chnative/chnative/native"
)

// A decoder stores rows lo to hi of c, at least one, in dst, which is zeroed.
type decoder func(s *state, c native.Column, lo, hi int, dst cursor) error

// An encoder appends n values, at least one, to c. After an error the caller
// truncates c.
type encoder func(s *state, c native.Column, src cursor, n int) error

// A style says what a Variant, Dynamic or JSON value becomes in an interface.
type style uint8

const (
	declared style = iota // not inside an interface yet
	typed                 // a native.Variant, unless the plain value implies its type
	plain                 // the plain value, and arrays as []any
)

type planKey struct {
	column *native.Type
	goType reflect.Type
	style  style
}

var (
	decoders bounded.Cache[planKey, decoder]
	encoders bounded.Cache[planKey, encoder]
)

func decoderFor(t *native.Type, g reflect.Type, style style) (decoder, error) {
	return decoders.Load(planKey{t, g, style}, func() (decoder, error) { return compileDecoder(t, g, style, t.Nullable()) })
}

func encoderFor(t *native.Type, g reflect.Type) (encoder, error) {
	return encoders.Load(planKey{column: t, goType: g}, func() (encoder, error) { return compileEncoder(t, g) })
}

// A state is what plans need at run time, and their scratch memory. It belongs
// to one goroutine.
type state struct {
	zone         zone
	dictionaries map[dictionaryKey]cursor // of the current block
	rooms        map[*memory]cursor
	earlier      []recentEncoder
	shapes       map[*jsonWriter]*jsonShape
	// members is a stack, since JSON values can hold others.
	members []jsonMember
	parser  jsonParser
	depth   int
	// strict refuses conversions through text, while a Variant looks for the best member.
	strict bool
	text   []byte
	float  float64
	a, b   big.Int
}

// enter guards against Go values that contain themselves.
func (s *state) enter() error {
	if s.depth++; s.depth > native.DefaultMaxDepth {
		return errTooDeep
	}
	return nil
}

func (s *state) leave() { s.depth-- }

var (
	errTooDeep   = fmt.Errorf("the value is nested more than %d deep", native.DefaultMaxDepth)
	errRange     = errors.New("out of range")
	errInexact   = errors.New("not exactly representable")
	errNull      = errors.New("the Go type cannot hold NULL")
	errNoNull    = errors.New("the type is not Nullable")
	errNeedsText = errors.New("the conversion would go through text")
)

func errMismatch(t *native.Type, g reflect.Type) error {
	return fmt.Errorf("%.200v and %v do not hold the same kind of value", t, g)
}

// A CellError is how a plan fails. A decoder's row is that of the column; an
// encoder's counts from the start of the call.
type CellError struct {
	Row   int
	value string
	Err   error
	// Null says that the value was NULL, and that all before it were appended.
	Null bool
}

func (e *CellError) Error() string { return e.Err.Error() }

// AsCell returns the error of a plan that ran.
func AsCell(err error) *CellError {
	return err.(*CellError) //nolint:errorlint // plans return it bare
}

// moved returns a plan's error with its row translated for the caller.
func moved(err error, translate func(row int) int) error {
	if err != nil {
		AsCell(err).Row = translate(AsCell(err).Row)
	}
	return err
}

func atRow(err error, row int) error { return moved(err, func(int) int { return row }) }

// inside marks err as coming from a part of the value in row.
func inside(err error, row int) error {
	if err != nil {
		AsCell(err).Row, AsCell(err).Null = row, false
	}
	return err
}

const maxValueText = 100

// refuse reports that a row of c cannot be decoded.
func refuse(s *state, c native.Column, row int, cause error) error {
	p := printer{state: s, dialect: readable}
	p.value(c, row)
	return &CellError{Row: row, value: shorten(string(p.out)), Err: cause}
}

// reject reports that a Go value cannot be encoded.
func reject(row int, value any, cause error) error {
	return &CellError{Row: row, value: describe(value), Err: cause}
}

// describe does not descend into containers, which may hold themselves.
func describe(value any) string {
	v := reflect.ValueOf(value)
	switch {
	case !v.IsValid():
		return "NULL"
	case v.Kind() == reflect.String:
		return strconv.Quote(shorten(v.String()))
	case classOf(v.Type()) == classBytes:
		return strconv.Quote(shorten(string(v.Bytes())))
	case classOf(v.Type()) == classDecimal:
		return decimalSummary(v.Convert(decimalType).Interface())
	case classOf(v.Type()) == classBigInt:
		n := v.Convert(bigIntType).Interface().(big.Int)
		return shorten(n.String())
	case classOf(v.Type()) != classOther:
		return shorten(fmt.Sprint(value))
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
		return fmt.Sprintf("a value of length %d", v.Len())
	}
	return "the value"
}

func shorten(text string) string {
	if len(text) > maxValueText {
		return text[:maxValueText] + "..."
	}
	return text
}

// explain turns the error of a plan, or of compiling one, into the public form.
// firstRow is what to add to the plan's row.
func explain(err error, f native.Field, g reflect.Type, firstRow int, writing bool) error {
	t := f.Column.Type()
	out := &native.ConversionError{Row: -1, Column: f.Name, Type: t, GoType: g, Writing: writing, Suggestion: naturalType(t, typed), Err: err}
	if cell := (*CellError)(nil); errors.As(err, &cell) {
		out.Row, out.Value, out.Err = firstRow+cell.Row, cell.value, cell.Err
	}
	return out
}
