package sqlvalue

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chnative/chnative/internal/convert"
	"github.com/chnative/chnative/internal/gotype"
	"github.com/chnative/chnative/internal/mem"
	"github.com/chnative/chnative/internal/scalar"
	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/internal/valuetext"
	"github.com/chnative/chnative/internal/wire"
	"github.com/chnative/chnative/native"
)

// A Target is a column or a parameter that a value is for.
type Target struct {
	Name string
	Type *native.Type
	// Session has the time zone and the JSON escaping in force. It may be nil.
	Session *native.Block
	// TimeUnit is that of a number for a DateTime64, if one was stated.
	TimeUnit time.Duration
	Null     NullRule
}

// A NullRule says what becomes of NULL for a type that cannot hold it.
type NullRule uint8

// The rules.
const (
	RefuseNull NullRule = iota
	ZeroForNull
	KeepNull // for the server to put the column's DEFAULT in its place
)

// A Value is a Go value that has been converted to a known type.
type Value struct {
	column  native.Column // of one row
	state   convert.State
	printer valuetext.Printer
}

// Convert converts value as an insert would.
func Convert(value any, to Target) (*Value, error) {
	v := &Value{column: native.NewColumn(to.Type), printer: valuetext.Printer{Style: valuetext.Parameter}}
	if to.Session == nil {
		to.Session = new(native.Block)
	}
	v.state.TimeUnit = to.TimeUnit
	v.state.StartBlock(to.Session)
	v.printer.Zone = valuetext.LoadZone(to.Session.TimeZone)
	v.printer.EscapedDots = to.Session.EscapedDots

	var encoder convert.AnyEncoder
	switch err := encoder.Encode(&v.state, v.column, &value); {
	case err == nil:
	case !convert.AsCell(err).Null || to.Null == RefuseNull:
		return nil, convert.Explain(err, to.Name, to.Type, reflect.TypeOf(value), 0, true)
	case to.Null == ZeroForNull:
		convert.AppendDefault(v.column)
	default:
		v.column = nullColumn()
	}
	return v, nil
}

func nullColumn() native.Column {
	t, _ := native.ParseType("Nullable(Nothing)") // which is valid
	c := native.NewColumn(t)
	c.AppendZeros(1)
	return c
}

// Go returns a Go value that converts to the same again.
func (v *Value) Go() (value any, err error) {
	t := v.column.Type()
	v.state.MapsAsPairs = true
	plan, err := convert.DecodePlanFor(t, gotype.AnyType)
	if err == nil {
		err = plan.Decode(&v.state, v.column, 0, mem.One(anyType, &value))
	}
	if valuetext.IsComposite(t) && strings.Contains(t.String(), "Map(") {
		value = native.Variant{Type: t.String(), Value: value} // or else a Dynamic would take the pairs for an array
	}
	return value, err
}

// Guessed reports whether the server has to guess types to read values of t
// from text. It then takes "7" for a number, and "2020/01/02" for a date.
func Guessed(t *native.Type) bool {
	return t.Kind >= native.KindVariant && t.Kind <= native.KindJSON || slices.ContainsFunc(t.Elems, Guessed)
}

// IsGuessed reports whether the server would have to guess types to read the value from text.
func (v *Value) IsGuessed() bool {
	c, _ := valuetext.Unwrap(v.column, 0)
	return c != nil && Guessed(c.Type())
}

// Block returns a table of the value alone.
func (v *Value) Block() *native.Block { return blockOf(v.column) }

func blockOf(c native.Column) *native.Block {
	return &native.Block{Fields: []native.Field{{Name: "v", Column: c}}}
}

// AppendFromTable appends an expression for the value, given the name of a table that holds its [Value.Block].
func (v *Value) AppendFromTable(out []byte, table string) []byte {
	return appendFromTable(out, table, v.column.Type())
}

func appendFromTable(out []byte, table string, t *native.Type) []byte {
	return appendCast(out, fmt.Appendf(nil, "(SELECT v FROM %s)", table), t.String())
}

// AppendCell appends the value as a cell of VALUES, for a type that is not [Guessed].
func (v *Value) AppendCell(out []byte) ([]byte, error) {
	return v.printer.AppendLiteral(out, v.column, 0)
}

// AppendSQL appends an expression that has exactly the value, and its type.
func (v *Value) AppendSQL(out []byte) ([]byte, error) { return v.appendSQL(out, v.column, 0) }

func (v *Value) appendSQL(out []byte, outer native.Column, outerRow int) (_ []byte, err error) {
	c, row := valuetext.Unwrap(outer, outerRow)
	if c == nil {
		return append(out, "NULL"...), nil
	}
	t := c.Type()
	if Guessed(t) {
		file, err := nativeFile(outer, outerRow)
		return appendFromFile(out, sqltext.AppendString(nil, file), outer.Type()), err
	}
	if _, isMember := outer.(*native.VariantColumn); isMember {
		member, err := v.appendSQL(nil, c, row)
		return appendMember(out, member, t, outer.Type()), err
	}
	// Text serves, except where the server's cast cannot read it, or not exactly.
	var source []byte
	switch {
	case t.Kind == native.KindMap:
		source, err = v.appendMap(nil, c.(*native.ArrayColumn), row)
	case scalar.IsFloat(t):
		source = appendFloat(nil, valuetext.Float(c.(*native.FixedColumn).At(row)))
	case t.Kind == native.KindDateTime64:
		ticks := wire.Int(c.(*native.FixedColumn).At(row), true)
		source = fmt.Appendf(nil, "reinterpret(toInt64(%d), 'DateTime64(%d)')", ticks, t.Scale)
	default:
		source, err = v.printer.AppendText(nil, c, row)
		source = sqltext.AppendString(nil, source)
	}
	return appendCast(out, source, t.String()), err
}

func (v *Value) appendMap(out []byte, c *native.ArrayColumn, row int) (_ []byte, err error) {
	out = append(out, "map("...)
	for i := c.Offsets.Start(row); i < c.Offsets.Start(row+1); i++ {
		for _, part := range c.Values.(*native.TupleColumn).Elems {
			if out[len(out)-1] != '(' {
				out = append(out, ", "...)
			}
			if out, err = v.appendSQL(out, part, i); err != nil {
				return nil, err
			}
		}
	}
	return append(out, ')'), nil
}

func appendCast(out, source []byte, typeName string) []byte {
	out = append(append(append(out, "CAST("...), source...), ", "...)
	return append(sqltext.AppendString(out, typeName), ')')
}

// appendMember goes through a Variant of one member, which leaves the server nothing to guess.
func appendMember(out, source []byte, member, variant *native.Type) []byte {
	return appendCast(out, appendCast(nil, source, fmt.Sprintf("Variant(%v)", member)), variant.String())
}

// nativeFile returns one value in the only format that keeps the types within it.
func nativeFile(c native.Column, row int) ([]byte, error) {
	all := blockOf(c)
	one := all.Header()
	one.AppendRows(all, []uint32{uint32(row)})
	var file bytes.Buffer
	err := native.NewWriter(&file).WriteBlock(one)
	return file.Bytes(), err
}

// appendFromFile appends an expression for the value in a [nativeFile], given one
// for that file. Users with readonly=1 may not run it.
func appendFromFile(out, file []byte, t *native.Type) []byte {
	return appendFromTable(out, fmt.Sprintf("format(Native, %s)", file), t)
}

// AppendPassed appends the value as an argument of a view. The server prints
// such an argument and reads it again, so a single value goes as its text.
func (v *Value) AppendPassed(out []byte) ([]byte, error) {
	c, row := valuetext.Unwrap(v.column, 0)
	switch {
	case c != nil && Guessed(v.column.Type()):
		return nil, fmt.Errorf("the server would guess the types within a view's parameter of type %v: declare the value's own type, or pass its text", v.column.Type())
	case c == nil || valuetext.IsComposite(c.Type()):
		return v.AppendSQL(out)
	}
	text, err := v.printer.AppendText(nil, c, row)
	return sqltext.AppendString(out, text), err
}

// Parameter returns the value as a field of TabSeparated, for the server's
// parameter of that name. If {name:Type} would not read it exactly, it also
// returns an expression that does.
func (v *Value) Parameter(name string) (field string, expression []byte, err error) {
	c, row := valuetext.Unwrap(v.column, 0)
	if c == nil {
		return `\N`, nil, nil
	}
	if Guessed(c.Type()) {
		file, err := nativeFile(v.column, 0)
		return string(sqltext.AppendEscaped(nil, file, 0)), appendFromFile(nil, fmt.Appendf(nil, "{%s:String}", name), v.column.Type()), err
	}
	if _, isMember := v.column.(*native.VariantColumn); isMember {
		expression = appendMember(nil, fmt.Appendf(nil, "{%s:%v}", name, c.Type()), c.Type(), v.column.Type())
	}
	text, err := v.printer.AppendText(nil, c, row)
	if !valuetext.IsComposite(c.Type()) {
		text = sqltext.AppendEscaped(nil, text, 0)
	}
	return string(text), expression, err
}
