package gotype

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"

	"github.com/chnative/chnative/native"
)

// Implements reports whether a pointer to g has the methods of I.
func Implements[I any](g reflect.Type) bool {
	return reflect.PointerTo(g).Implements(reflect.TypeFor[I]())
}

// IsLibraryValue matches the single values whose methods are not the user's.
func IsLibraryValue(g reflect.Type) bool {
	switch g {
	case TimeType, DurationType, UUIDType, DecimalType, BigIntType, AddrType, IPType, JSONNumberType:
		return true
	}
	return false
}

// IsScanner reports whether g is read by its Scan method. That of a type which
// the conversions know is passed over, as they give the same results faster.
func IsScanner(g reflect.Type) bool {
	return Implements[sql.Scanner](g) && !IsLibraryValue(g) && !IsNullStruct(g)
}

// IsValuer is the counterpart of [IsScanner].
func IsValuer(g reflect.Type) bool {
	return Implements[driver.Valuer](g) && !IsLibraryValue(g) && !IsNullStruct(g)
}

// Resolve returns what v stands for. It refuses a value of v's own type, which would never end.
func Resolve(v driver.Valuer) (any, error) {
	value, err := v.Value()
	if err != nil {
		return nil, err
	}
	if _, again := value.(driver.Valuer); again {
		if g := pointee(reflect.TypeOf(v)); g == pointee(reflect.TypeOf(value)) {
			return nil, fmt.Errorf("the Value method of %v returns a %[1]v again: return a plain value, such as a string or an int64", g)
		}
	}
	return value, nil
}

func pointee(g reflect.Type) reflect.Type {
	if g.Kind() == reflect.Pointer {
		return g.Elem()
	}
	return g
}

// HasText reports whether g goes by the text of a method wherever text is wanted. That is
// MarshalText, or for an integer or a struct also String. A string or a []byte is always
// its own content, and a time.Duration has no text.
func HasText(g reflect.Type) bool {
	class := ClassOf(g)
	if class.IsText() || g == DurationType || g == VariantType {
		return false
	}
	if Implements[encoding.TextMarshaler](g) {
		return true
	}
	return (class == Int || class == Other && g.Kind() == reflect.Struct) && Implements[fmt.Stringer](g)
}

// Text returns the text of a value for which [HasText] holds, given a pointer to it.
func Text(pointer any) ([]byte, error) {
	if m, ok := pointer.(encoding.TextMarshaler); ok {
		return m.MarshalText()
	}
	return []byte(pointer.(fmt.Stringer).String()), nil
}

// ReadsText reports whether g is read from text by its UnmarshalText method.
func ReadsText(g reflect.Type) bool {
	return Implements[encoding.TextUnmarshaler](g) && !ClassOf(g).IsText()
}

// IsRow reports whether g is chnative.Row, or has both its fields and its methods.
// This package cannot name a type of the root package.
func IsRow(g reflect.Type) bool {
	type fields struct {
		Columns []string
		Values  []any
	}
	type methods interface{ Types() []*native.Type }
	return g.Kind() == reflect.Struct && g.NumField() == 2 &&
		g.ConvertibleTo(reflect.TypeFor[fields]()) && g.Implements(reflect.TypeFor[methods]())
}

// IsRecord reports whether g is a struct whose fields stand for columns, rather
// than one value, or a pointer to such a struct.
func IsRecord(g reflect.Type) bool {
	g = pointee(g)
	if g.Kind() != reflect.Struct || ClassOf(g) != Other || IsNullStruct(g) || g == VariantType || IsRow(g) {
		return false
	}
	if !convertsItself(g) {
		return true
	}
	// The methods may merely be promoted from one field among several. A tag settles it too.
	for field := range g.Fields() {
		_, tagged := field.Tag.Lookup("ch")
		if tagged || field.Anonymous && g.NumField() > 1 && convertsItself(field.Type) {
			return true
		}
	}
	return false
}

// convertsItself leaves out String, which many rows have for the sake of logs.
func convertsItself(g reflect.Type) bool {
	return Implements[sql.Scanner](g) || Implements[driver.Valuer](g) ||
		Implements[encoding.TextMarshaler](g) || Implements[encoding.TextUnmarshaler](g)
}
