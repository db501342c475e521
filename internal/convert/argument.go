package convert

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/chnative/chnative/internal/sqltext"
	"github.com/chnative/chnative/native"
)

// An Argument is one value, converted to a type that is known.
type Argument struct {
	state
	column native.Column
}

// NewArgument converts value to type t. NULL for a type without it is an
// error if strictNull is set, and else the type's zero.
func NewArgument(name string, t *native.Type, value any, zone string, strictNull bool) (*Argument, error) {
	f := native.Field{Name: name, Column: native.NewColumn(t)}
	a := &Argument{column: f.Column}
	a.setZone(zone)
	err := encodeBoxed(&a.state, f.Column, overOne(&value), 1)
	if err != nil && AsCell(err).Null && !strictNull {
		appendDefault(f.Column)
	} else if err != nil {
		return nil, explain(err, f, reflect.TypeOf(value), 0, true)
	}
	return a, nil
}

// Type returns the type that the value was converted to.
func (a *Argument) Type() *native.Type { return a.column.Type() }

// Member returns the value's own type in a Variant or Dynamic, and otherwise nil.
func (a *Argument) Member() *native.Type {
	if c, ok := a.column.(*native.VariantColumn); ok && !isNull(c, 0) {
		return c.Members[c.Tags[0]].Type()
	}
	return nil
}

// Value returns the value as it would be read back.
func (a *Argument) Value() (any, error) {
	var value any
	values, err := decoderFor(a.column.Type(), anyType, declared)
	if err == nil {
		err = values(&a.state, a.column, 0, 1, overOne(&value))
	}
	return value, err
}

// AppendLiteral appends the value as a cell of a VALUES clause.
func (a *Argument) AppendLiteral(out []byte) ([]byte, error) {
	p := printer{state: &a.state, dialect: parameter, out: out}
	p.value(a.column, 0)
	return p.out, p.err
}

// Ambiguous reports whether the server has to guess types to read values of t
// from text. It then takes "7" for a number, and "2020/01/02" for a date.
func Ambiguous(t *native.Type) bool {
	return t.Kind >= native.KindVariant && t.Kind <= native.KindJSON || slices.ContainsFunc(t.Elems, Ambiguous)
}

// Native returns the value as a Native file, for [AppendFromNative].
func (a *Argument) Native() ([]byte, error) {
	var file bytes.Buffer
	err := native.NewWriter(&file).WriteBlock(&native.Block{Fields: []native.Field{{Name: "v", Column: a.column}}})
	return file.Bytes(), err
}

// AppendFromNative appends an expression for the value in a Native file, given
// an expression for that file. Users with readonly=1 may not run it.
func AppendFromNative(out, file []byte, t *native.Type) []byte {
	out = append(append(append(out, " CAST((SELECT v FROM format(Native, "...), file...), ")), "...)
	return append(sqltext.AppendString(out, t.String()), ')')
}

// appendCast appends the value as an expression of type t.
func (a *Argument) appendCast(out []byte, t *native.Type) ([]byte, error) {
	text, err := a.text()
	out = append(sqltext.AppendString(append(out, "CAST("...), text), ", "...)
	return append(sqltext.AppendString(out, t.String()), ')'), err
}

// text returns a value that is not NULL, without quotes around it.
func (a *Argument) text() ([]byte, error) {
	p := printer{state: &a.state, dialect: parameter}
	c, row := unwrap(a.column, 0)
	switch c.(type) {
	case nil, *native.ArrayColumn, *native.TupleColumn:
		p.value(a.column, 0)
		return p.out, p.err
	}
	text := p.unquoted(c, row)
	return text, p.err
}

// Parameter returns the value as a field of TabSeparated, the form of a query parameter.
func (a *Argument) Parameter() (string, error) {
	text, err := a.text()
	switch c, _ := unwrap(a.column, 0); c.(type) {
	case nil:
		return `\N`, nil
	case *native.ArrayColumn, *native.TupleColumn:
		return string(text), err
	}
	return string(sqltext.AppendEscaped(nil, text, 0)), err
}
