package native

import (
	"fmt"
	"reflect"
)

// A Variant is a Go value together with the ClickHouse type that it has, or
// should have, in a Variant, Dynamic or JSON column. The zero Variant is NULL.
type Variant struct {
	Type  string
	Value any
}

// String formats the value alone.
func (v Variant) String() string { return fmt.Sprint(v.Value) }

// MarshalJSON renders the value alone, as [Record.MarshalJSON] does.
func (v Variant) MarshalJSON() ([]byte, error) {
	return marshalPortable(v.Value)
}

// A Pair is an entry of a Map. A slice of them keeps the Map's order and its
// repeated keys, as does a slice of any other struct of two fields.
type Pair struct{ Key, Value any }

// A Record is a row by column name. On insert, a column that it has no key for
// gets its DEFAULT. A plain map is not a row, but the value of one column.
type Record map[string]any

// MarshalJSON renders an object that JavaScript reads without loss, with the
// keys sorted. It differs from [encoding/json] in this, at any depth: NaN and
// the infinities are null, as in the server's JSON formats; an integer of
// magnitude 2^53 or more is a string; and a []byte is an array of numbers.
func (r Record) MarshalJSON() ([]byte, error) {
	return marshalPortable(r)
}

// A ConversionError reports a value that cannot pass exactly between a column and Go.
type ConversionError struct {
	// Row counts from 0. It is -1 if no value of these types could be converted.
	Row    int
	Column string
	Type   *Type
	GoType reflect.Type // nil for an untyped nil
	// Value is the offending value, or element of one, as text.
	Value string
	// Writing is true from Go to the column, and false from the column to Go.
	Writing bool
	// Suggestion is a Go type that holds every value of the column.
	Suggestion reflect.Type
	Err        error
}

func (e *ConversionError) Error() string {
	where := fmt.Sprintf("column %q", e.Column)
	from := fmt.Sprintf("%.200v", e.Type)
	to := fmt.Sprint(e.GoType)
	if e.Writing {
		from, to = to, from
	}
	if e.Row >= 0 {
		where = fmt.Sprintf("row %d, %s", e.Row, where)
		from = fmt.Sprintf("%s (%s)", e.Value, from)
	}
	return fmt.Sprintf("%s: cannot convert %s to %s: %v; the column's own Go type is %v", where, from, to, e.Err, e.Suggestion)
}

// Unwrap returns the cause.
func (e *ConversionError) Unwrap() error { return e.Err }
